/* Point estimates of the M + 1 weights (w0, w). */
#ifndef MARLIK_ESTIMATE_H
#define MARLIK_ESTIMATE_H

#include "marlik/data.h"

/* Any methods but LMS. Writes `weights` (M + 1 x n_estimators) and a status for each. One call
 * shares a decomposition among its ridge estimators and a path among its lasso estimators. */
MARLIK_API marlik_status marlik_estimate(const marlik_data *data, marlik_intercept intercept,
                                         const marlik_estimator *estimators, int n_estimators,
                                         double *weights, marlik_fit_status *statuses);

/* LMS, which needs the rows themselves. */
MARLIK_API marlik_status marlik_estimate_lms(int n_basis, const marlik_rows *rows,
                                             marlik_intercept intercept,
                                             const marlik_estimator *estimator, double *weights,
                                             marlik_fit_status *status);

#endif
