/* Takes a Problem to its Spectrum through LAPACK, and back to the ridge weights at any lambda. */
#pragma once

#include "fit/spectrum.h"

typedef enum {
    ROUTE_BIDIAGONAL, /* Householder: stable when the columns are of like size */
    ROUTE_JACOBI,     /* one-sided Jacobi SVD: stable whatever their sizes, and slower */
    ROUTE_NORMAL,     /* tridiagonalises A'A where that is provably accurate, else as BIDIAGONAL;
                         fastest for a wide problem, but each reduction_weights costs O(M^3) */
} Route;

typedef struct Reduction Reduction;

/* Workspace for problems of up to max_cols columns. NULL if the pool is exhausted. */
Reduction *reduction_new(Pool *pool, int max_cols, Route route);

/* Whether the columns differ so much in size that only ROUTE_JACOBI is accurate. */
bool problem_is_graded(const Problem *problem);

/* The spectrum lives in the workspace until the next call. Allocates nothing. */
marlik_status reduction_compute(Reduction *reduction, const Problem *problem, Spectrum *spectrum);

/* (w0, w) of the last problem, for 0 < lambda <= infinity. */
marlik_status reduction_weights(Reduction *reduction, double lambda, double *weights);
