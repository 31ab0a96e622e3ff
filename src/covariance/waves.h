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

/* Draws the sets of waves that the seed names, and the level_normals [LEVEL_OFFSETS + N_WAVES] that
 * they share. `frequencies` is room for those of every set, and `work` for those of one wave. */
void waves_make_sets(Waves *sets, int n_sets, const Covariance *covariance, uint64_t seed,
                     double *frequencies, double *level_normals, double *work);

/* The first `count` standard normal coefficients of a numbered draw. */
void waves_coefficients(uint64_t seed, int draw, int count, double *normals);

/* The random streams of a draw. */
enum { STREAM_COEFFICIENTS, STREAM_NOISE, STREAM_LEVELS };

/* Each wave at each point, into values (N_WAVES x points->n). Each level of a category takes its
 * phases from its own stretch of level_normals. */
void waves_evaluate(const Waves *waves, const Covariance *covariance, const double *level_normals,
                    const Points *points, double *values);

/* values[i] becomes amplitudes[i] cos(2 pi values[i]). */
LANES_DECLARE(void, waves_cosine, (const double *amplitudes, double *values));
