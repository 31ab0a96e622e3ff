/* The posterior of a model whose weight j has the prior variance scales[j]^2 / alpha, at given
 * scales, alpha and beta. It is a plain Posterior over [1 psi]. The features psi are the terms with
 * a scale above 0, unscaled; or, if it is made from rows and keeps all of at least as many terms,
 * the span's features of those. */
#pragma once

#include "infer/posterior.h"
#include "infer/shrinkage/rotated_rows.h"
#include "linalg/row_span.h"

typedef struct {
    int n_terms;
    const int *terms; /* [n_terms] those that are kept, in order; NULL if all are */
    RowSpan span;     /* of rank 0 if there is none */
    double alpha;
    Posterior posterior;
} BasisPosterior;

typedef struct {
    marlik_intercept intercept;
    const double *scales; /* [M], or NULL for 1 */
    marlik_evidence evidence;
} ScaledPrior;

/* Its arrays come from the pool. For a Factor, pass rotated_from_factor. */
marlik_status basis_posterior_create(Pool *pool, const RotatedRows *rows, const ScaledPrior *prior,
                                     BasisPosterior *self);

/* Takes from a counting pool what that needs at its peak, beside any span. */
void basis_posterior_reserve(Pool *counter, int n_features);

/* Widens a span by new rows of phi, so that posterior_add_rows can take their features. The new
 * weights have their prior. Without a span it does nothing. */
marlik_status basis_posterior_widen(Pool *pool, BasisPosterior *self, const double *phi, int n_rows,
                                    int64_t ld);

/* The posterior mean of (w0, w) on all M functions, into zeros. */
void basis_posterior_weights(const BasisPosterior *self, double *weights);

/* w0 + w'phi for each row of phi. Terms of weight 0 are not read. */
void weighted_sums(const double *weights, int n_basis, const double *phi, int64_t n_rows,
                   int64_t ld, double *sums);

/* The variances of the fitted function, without the noise, at rows of phi with all M functions. */
marlik_status basis_posterior_variances(const BasisPosterior *self, const double *phi,
                                        int64_t n_rows, int64_t ld, double *variances);
