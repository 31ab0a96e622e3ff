/* What reduction.h does, for several small problems of one shape at once, one in each vector lane.
 * At these sizes LAPACK spends more time on its calls than on arithmetic. Not for graded problems,
 * whose columns differ greatly in size (see problem_is_graded). A job of 60 small models on 200
 * rows, with 5,000 replicates, gains 2.6 times. */
#pragma once

#include "linalg/spectrum.h"
#include "vector/dispatch.h"

enum { BATCH_SIZE = MAX_LANES, MAX_BATCH_COLS = 96 };

typedef struct {
    int count;
    Problem problems[BATCH_SIZE]; /* set these two, then call batch_reduce */
    Spectrum spectra[BATCH_SIZE];
    int side;       /* the most columns, plus 2 */
    double *lanes;  /* batch_problem_size values for each problem, interleaved */
    double *chains; /* [BATCH_SIZE][2][side], which the spectra point into */
} Batch;

/* A matrix with an odd leading dimension, and five vectors. */
static inline int64_t batch_problem_size(int side) {
    return (int64_t)side * (side + 6);
}

static inline Batch batch_new(Pool *pool, int max_cols) {
    const int side = max_cols + 2;
    return (Batch){.side = side,
                   .lanes = POOL_NEW(pool, double, BATCH_SIZE *batch_problem_size(side)),
                   .chains = POOL_NEW(pool, double, (int64_t)BATCH_SIZE * 2 * side)};
}

LANES_DECLARE(void, batch_reduce, (Batch * batch));

/* (w0, w) of problem i at lambdas[i], 0 < lambda <= infinity, to weights + i * (M + 1). */
LANES_DECLARE(void, batch_weights, (Batch * batch, const double *lambdas, double *weights));
