/* Sequential learning: stored posteriors taken as the priors of more rows [3.50, 3.51], at the same
 * alpha, beta and basis. */
#pragma once

#include "predict/fitted.h"

double *update_work_new(Pool *pool, const StoredModels *stored);

/* Brings the posteriors and their evidence up to date with a block of rows that have no missing
 * value, positive weights, and no obstacle for any model. */
marlik_status update_add_rows(StoredModels *stored, const double *x, const double *t,
                              const double *weights, int n_rows, double *work);

/* Sets the probabilities and finds the best model. MARLIK_NOT_FINITE if rows overflowed a basis. */
marlik_status update_rank(StoredModels *stored, int *best_model);
