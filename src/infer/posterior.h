/* The Gaussian posterior of (w0, w), held as a factor of its precision so that error bars stay
 * accurate on ill-conditioned bases. Weights outside [first_free, first_free + n_free) are exactly
 * 0: w0 under the `none` intercept, and every weight under an infinite alpha. */
#pragma once

#include "linalg/problem.h"

typedef struct {
    int n_weights; /* M + 1 */
    int first_free, n_free;
    double beta;
    double boost;    /* the posterior_lambda_boost that it was factored with */
    double *weights; /* [n_weights], the mean [3.53] */
    double *root;    /* [n_free x n_free] upper triangular T; the precision [3.54] is beta T'T */
} Posterior;

/* Sets the three counts and beta, and leaves the arrays NULL. */
Posterior posterior_shape(int n_basis, marlik_intercept intercept, const marlik_evidence *fit);

/* An exact fit with fewer rows than weights has sqrt(lambda) at the level of rounding, too small
 * for QR to resolve. Its posterior is factored at k lambda, which leaves the mean as it is, and T
 * is then divided by sqrt(k). This is k, or 1 for any other fit. */
double posterior_lambda_boost(const marlik_evidence *fit, int64_t n_rows, int n_free);

/* k lambda: the penalty at which the posterior is factored. */
static inline double posterior_lambda(const marlik_evidence *fit, int64_t n_rows, int n_free) {
    return posterior_lambda_boost(fit, n_rows, n_free) * fit->alpha / fit->beta;
}

/* The posterior at fit->alpha and fit->beta. Its arrays come from the pool. */
marlik_status posterior_create(Pool *pool, const Problem *problem, const marlik_evidence *fit,
                               Posterior *posterior);

/* Takes from a counting pool what that needs at its peak. */
void posterior_reserve(Pool *counter, int n_basis);

/* For each row of [1 Phi] (n_rows x n_weights, destroyed), phi' S phi times beta: the leverage of a
 * row of weight 1, and beta sd_model^2 [3.59]. */
void posterior_leverages(const Posterior *posterior, double *rows, int n_rows, int ld,
                         double *leverages);

/* S, whole and symmetric [n_weights x n_weights]. */
void posterior_covariance(const Posterior *posterior, double *covariance);

/* Takes the posterior as the prior for rows sqrt(c) [1 Phi t] (n_rows x n_weights + 1, destroyed)
 * [3.50, 3.51]. Unless NULL, *log_evidence gains ln p(these rows | the prior) - (1/2) sum ln c. */
marlik_status posterior_add_rows(Posterior *posterior, double *rows, int n_rows, int ld,
                                 double *log_evidence);
