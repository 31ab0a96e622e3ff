/* Sequential learning: stored posteriors taken as the priors of more rows [3.50, 3.51], at the same
 * alpha, beta and basis. */
#pragma once

#include "study/stored_model.h"

typedef struct Update Update;

/* NULL if the pool is exhausted. */
Update *update_new(Pool *pool, StoredModels *stored);

/* A block of rows with no missing value, positive weights, and no obstacle for any model. */
marlik_status update_add_rows(Update *update, const double *x, const double *t,
                              const double *weights, int n_rows);

/* Brings the posteriors, evidence and probabilities up to date, and returns the best model. The
 * status is MARLIK_NOT_FINITE if the rows overflowed a basis. */
marlik_status update_finish(Update *update, int *best_model);
