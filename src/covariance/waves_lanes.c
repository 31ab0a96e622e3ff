#include "covariance/waves.h"

#include "vector/elementary.h"

void LANES_NAME(waves_cosine)(const double *amplitudes, double *values) {
    for (int i = 0; i < N_WAVES; i += LANES)
        lanes_store(values + i,
                    lanes_load(amplitudes + i) * lanes_turn(lanes_load(values + i)).cos);
}
