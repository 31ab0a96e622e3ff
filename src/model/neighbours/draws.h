/* Functions drawn from the posterior, as deviates of variance 1, like those of dual/draws.h. Each
 * is a function from the prior, corrected by the point's own neighbours. */
#pragma once

#include "covariance/waves.h"
#include "model/neighbours/local.h"

typedef struct {
    uint64_t seed;
    int count, n_sets;
    Waves *sets;
    double *frequencies, *level_normals;
    double *coefficients; /* [N_WAVES x count] */
    double *weights, *values;
} LocalDraws;

/* For `count` draws from so many sets of waves, each of which costs as much again. Takes from the
 * pool; check it afterwards. */
LocalDraws local_draws_new(Pool *pool, int n_inputs, int max_neighbours, int count, int n_sets);

void local_draws_start(LocalDraws *draws, const Covariance *covariance, uint64_t seed);

/* At the point of the last local_predict. Writes draw k to deviates[k * ld]. */
void local_draw(LocalDraws *draws, const LocalFit *fit, double *deviates, int64_t ld);
