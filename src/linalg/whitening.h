/* The factor of rows under new weights, at the speed of a Gram matrix and the accuracy of QR.
 *
 * With R the factor of all rows Z, the rows of Q = Z R^-1 are orthonormal, so G = Q'CQ is close to
 * I for a bootstrap draw C, and chol(G) R is that draw's factor. R may be singular, so it first
 * takes a few virtual rows no larger than its own rounding error, which then join every draw. */
#pragma once

#include "linalg/factor.h"
#include "vector/dispatch.h"

enum { MAX_WHITENED_LANES_ORDER = 128 };

typedef struct {
    Factor base;          /* R with the virtual rows */
    double *virtual_gram; /* [order x order] their part of every G */
    double *work;
    bool is_padded; /* see whitening_pad */
} Whitening;

/* Check the pool, and then start it from the packed factor of all rows. */
Whitening whitening_new(Pool *pool, int order);
marlik_status whitening_start(Whitening *self, const double *packed, FactorWork *work);

/* A draw that misses the only rows on which some column rests has a singular G. Padding adds 1e-11
 * to every row's count, which keeps G positive definite. It is for fits at a penalty near `lambda`,
 * and is done only if it moves their evidence by less than PENALISED_TOLERANCE. A job of 500
 * centres on 10,000 rows of the protein data, with 40 replicates, gains 1.6 times. */
void whitening_pad(Whitening *self, double lambda);

/* Turns rows of Z (n_rows x order, destroyed) into row-major rows of Q, `stride` apart. */
void whitening_apply(const Whitening *self, double *rows, int n_rows, int ld, double *q,
                     int stride);

/* Each factor holds the upper triangle of Q'CQ and becomes its draw's factor. It is not `trusted`
 * if G is too ill-conditioned for that to be accurate, as when the draw misses the only row on
 * which some column rests. */
void whitening_factors(const Whitening *self, Factor *factors, int count, bool *trusted);

/* The same for a small order, with one draw in each lane. A job of 15 Gaussian bases on 100 rows,
 * with 20,000 replicates, gains 1.5 times. */
LANES_DECLARE(void, whitened_factors_in_lanes,
              (const Whitening *self, Factor *factors, int count, bool *trusted));

/* Whether a G with this largest diagonal entry and smallest eigenvalue can be trusted. */
bool whitening_is_accurate(const Whitening *self, const Factor *factor, double largest,
                           double smallest);
