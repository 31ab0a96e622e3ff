/* The methods behind estimators.h. Each writes the penalised weights w [problem->cols] of a problem
 * with at least one row and one column. */
#pragma once

#include "linalg/problem.h"

enum { SCRATCH_VECTORS = 10 };

/* Shared by the methods, for problems of up to `size` - 1 columns. */
typedef struct {
    int size;
    double *matrix, *spare;           /* [size x size]; the lasso needs no spare */
    double *vectors[SCRATCH_VECTORS]; /* [size] each */
    int *order;                       /* [size] */
    double *lapack;                   /* [n_lapack], for least squares */
    int n_lapack;
} Scratch;

/* Check the pool afterwards. */
Scratch scratch_new(Pool *pool, int size, bool with_spare);

/* Each column's norm before any centring, which is what its rounding errors are relative to. */
void column_sizes(const Problem *problem, double *sizes /* [cols] */);

/* The share of a column's size that may be rounding error. */
double column_noise(int64_t n_rows, int cols);

/* Whether noise in a large column could pass for a small column. Sizes of 0 do not count. */
bool sizes_differ(const double *sizes, int cols);

marlik_status least_squares_solve(const Problem *problem, Scratch *scratch, double *w);

/* For q > 1. */
marlik_status lq_solve(const Problem *problem, double lambda, double q, Scratch *scratch, double *w,
                       marlik_fit_status *status);
