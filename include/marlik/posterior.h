/* A Gaussian over the M + 1 weights (w0, w), with the noise precision beta that goes with it. */
#ifndef MARLIK_POSTERIOR_H
#define MARLIK_POSTERIOR_H

#include "marlik/data.h"

typedef struct marlik_posterior marlik_posterior;

/* The posterior at the prior's alpha and beta, which must both be positive [3.53, 3.54]. alpha may
 * be infinite. */
MARLIK_API marlik_status marlik_posterior_create(const marlik_data *data, const marlik_prior *prior,
                                                 marlik_posterior **posterior);

/* The general prior N(m0, S0), which is the posterior of no rows. `mean` has M + 1 entries, and
 * `covariance` is symmetric and positive definite of that order. To fix w0 at 0, give it a mean of
 * 0 and a row and column of zeros. */
MARLIK_API marlik_status marlik_posterior_from_prior(int n_basis, const double *mean,
                                                     const double *covariance, double beta,
                                                     marlik_posterior **posterior);
MARLIK_API void marlik_posterior_free(marlik_posterior *posterior);

/* Takes it as the prior for more rows [3.50, 3.51]. If any row is refused, none is added. */
MARLIK_API marlik_status marlik_posterior_add_rows(marlik_posterior *posterior,
                                                   const marlik_rows *rows);

MARLIK_API marlik_status marlik_posterior_mean(const marlik_posterior *posterior, double *mean);
MARLIK_API marlik_status marlik_posterior_covariance(const marlik_posterior *posterior,
                                                     double *covariance);

/* For each row the predictive mean, its standard deviation with the noise, and that without it
 * [3.58, 3.59]. Any of the three may be NULL. rows->t is not read, and weights must be positive. */
MARLIK_API marlik_status marlik_predict(const marlik_posterior *posterior, const marlik_rows *rows,
                                        double *mean, double *sd, double *sd_model);

#endif
