#include "model/dual/season.h"

#include "vector/elementary.h"

double LANES_NAME(season_power)(const double *times, const double *values, int n, double cycles) {
    Lanes sine = {0}, cosine = {0};
    for (int i = 0; i < n; i += LANES) {
        const Turn turn = lanes_turn(cycles * lanes_load(times + i));
        sine += turn.sin * lanes_load(values + i);
        cosine += turn.cos * lanes_load(values + i);
    }
    return square(lanes_sum(sine)) + square(lanes_sum(cosine));
}
