/* Least squares, lasso and lq on a Problem. Ridge belongs to the reduction, and LMS to the rows. */
#pragma once

#include "linalg/problem.h"

typedef struct EstimatorWork EstimatorWork;

/* Workspace for these estimators on problems of up to max_cols columns; it takes nothing for
 * methods that are not in the list. The list must outlive it. NULL if the pool is exhausted. */
EstimatorWork *estimator_work_new(Pool *pool, int max_cols, const marlik_estimator *estimators,
                                  int n_estimators);

/* For each least_squares, lasso and lq estimator e, writes (w0, w) at weights + e * stride and sets
 * statuses[e]. Leaves the other entries alone. Allocates nothing, and the result does not depend on
 * earlier calls. */
marlik_status estimators_solve(EstimatorWork *work, const Problem *problem, double *weights,
                               int64_t stride, marlik_fit_status *statuses);
