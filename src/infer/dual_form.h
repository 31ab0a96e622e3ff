/* The dual form of a model, given by its prior covariance K(theta) / alpha among N rows: its
 * evidence for tuner.h, at O(N^3), and its predictions. Under `shared`, w0 adds 1 to every entry of
 * K; that is done here. */
#pragma once

#include "infer/tuner.h"

/* Matrices are N x N with a leading dimension of N, and only their lower triangles count. */
typedef struct {
    void *context;
    ThetaPrior prior;
    /* k = K(theta), which knows nothing of row weights or the intercept. */
    void (*fill)(void *context, const double *theta, double *k);
    /* At the theta of the last `fill`, with dK_i its derivative in theta_i and W symmetric:
     * traces[i] = tr(W dK_i), and column i of products (N x dim theta) = dK_i a. May destroy w. */
    void (*differentiate)(void *context, double *w, const double *a, double *traces,
                          double *products);
} CovarianceProvider;

/* The arrays must outlive every call that follows a fit to them. */
typedef struct {
    int count;             /* at least 1 */
    const double *targets; /* [count] */
    const double *weights; /* [count], all positive; or NULL for 1 */
} RowTargets;

static inline double weight_of_row(const RowTargets *rows, int row) {
    return rows->weights ? rows->weights[row] : 1;
}

/* The mean at x is w0 + sum of dual[i] K(x, x_i). It lives in the workspace until the next fit. */
typedef struct {
    double w0;
    const double *dual; /* [N] */
} DualWeights;

typedef struct DualForm DualForm;

/* Takes two matrices of max_rows squared. NULL if the pool is exhausted. */
DualForm *dual_form_new(Pool *pool, int max_rows, int max_theta);

/* Tunes theta, alpha and beta, and fits at the result. */
marlik_status dual_form_tune(DualForm *self, const CovarianceProvider *covariance,
                             const RowTargets *rows, const marlik_prior *prior,
                             const ThetaStart *start, ThetaOptimum *tuned);

/* Fits at theta, prior->alpha (which may be infinite) and prior->beta, with one Cholesky factor
 * and no call of `differentiate`. Unless NULL, *log_evidence = ln p(t | theta, alpha, beta). */
marlik_status dual_form_fit(DualForm *self, const CovarianceProvider *covariance,
                            const RowTargets *rows, const marlik_prior *prior, const double *theta,
                            double *log_evidence);

/* The rest describe the last fit. */
DualWeights dual_form_weights(const DualForm *self);

/* From cross (N x n_new, destroyed) = K(x_i, x) and own [n_new] = K(x, x): the means, and the
 * variances without the noise. `own` and `variances` may both be NULL, which is quicker. */
void dual_form_predict(const DualForm *self, double *cross, int n_new, const double *own,
                       double *means, double *variances);

/* For other targets at the same rows (N x count, overwritten). Their mean at x is then offsets[j] +
 * column j times the column that dual_form_predict, with variances, leaves in `cross`. */
void dual_form_whiten_targets(const DualForm *self, double *targets, int count, double *offsets);

/* From cross as above and covariance (n_new x n_new) = K(x, x'), which becomes the posterior's. */
void dual_form_covariance(const DualForm *self, double *cross, int n_new, double *covariance);

/* Column j of cross (N x n_new) = K(x_i, x_j) becomes the equivalent kernel [3.62]: the weight of
 * each target in the mean at x_j. */
void dual_form_kernel(const DualForm *self, double *cross, int n_new);

/* Each row's residual, and its variance with the noise, when predicted from the others at the same
 * theta, alpha and beta. `variances` may be NULL. */
void dual_form_leave_one_out(DualForm *self, double *residuals, double *variances);

/* One evaluation, without the provider's time. */
double dual_form_seconds(int n_rows, int n_theta);

/* The optimiser of dual_form_tune, and what it is given. */
Tuner *dual_form_tuner(const DualForm *self);
TunerObjective dual_form_objective(DualForm *self, const CovarianceProvider *covariance,
                                   const RowTargets *rows, marlik_intercept intercept);
