/* Random Fourier features: cosine waves whose sum, with standard normal coefficients, has a given
 * covariance on average. They give draws from a process's prior. */
#pragma once

#include "covariance/covariance.h"
#include "vector/dispatch.h"

enum { N_WAVES = 1024, LEVEL_OFFSETS = 1 << 15 };

typedef struct {
    double amplitudes[N_WAVES], phases[N_WAVES];
    /* [N_WAVES x (inputs + 2)] in turns; the last two are of the season's cosine and sine */
    double *frequencies;
    uint64_t seed;
    int number;
} Waves;

/* Draws the set of waves that the seed and `number` name. The caller allocates its frequencies.
 * `frequencies` is room for those of one wave. */
void waves_make(Waves *waves, const Covariance *covariance, uint64_t seed, int number,
                double *frequencies);

/* Each wave at each point, into values (N_WAVES x points->n). Each level of a category takes its
 * phases from its own stretch of level_normals [LEVEL_OFFSETS + N_WAVES], which must be the same in
 * every call. */
void waves_evaluate(const Waves *waves, const Covariance *covariance, const double *level_normals,
                    const Points *points, double *values);

/* values[i] becomes amplitudes[i] cos(2 pi values[i]). */
LANES_DECLARE(void, waves_cosine, (const double *amplitudes, double *values));
