/* Takes a Problem to its Spectrum through LAPACK, and back to the ridge weights at any lambda. */
#pragma once

#include "linalg/spectrum.h"

/* Which methods may stand in for Householder bidiagonalisation. */
typedef enum {
    ROUTE_BIDIAGONAL, /* none */
    ROUTE_NORMAL,     /* for a large problem, tridiagonalising A'A where that is accurate */
    ROUTE_JACOBI,     /* that, and for a graded problem a Jacobi SVD, with weights at O(M^3) each */
} Route;

typedef struct Reduction Reduction;

/* Workspace for problems of up to max_cols columns. NULL if the pool is exhausted. */
Reduction *reduction_new(Pool *pool, int max_cols, int64_t max_rows, Route route);

/* Whether the columns differ so much in size that a normwise stable method can lose the small ones.
 */
bool problem_is_graded(const Problem *problem);

/* The spectrum lives in the workspace until the next call. Allocates nothing. */
marlik_status reduction_compute(Reduction *self, const Problem *problem, Spectrum *spectrum);

/* (w0, w) of the last problem, for 0 < lambda <= infinity. */
marlik_status reduction_weights(Reduction *self, double lambda, double *weights);

/* y = H0 H1 ... y, for reflectors that LAPACK left below the diagonal. */
void apply_reflectors(const double *reflectors, int ld, const double *tau, int count, double *y,
                      int length);

/* Ridge weights by QR of [A b; sqrt(lambda) I 0], which is accurate whatever the sizes of the
 * columns. For 0 < lambda < infinity. The first
 * cols rows of z (order cols + 1) become those of the triangular factor, and w [cols] the penalised
 * weights. `scratch` holds cols x (cols + 1) values. */
marlik_status ridge_by_factoring(const Problem *problem, double lambda, double *z, int ld,
                                 double *w, double *scratch, FactorWork *work);
