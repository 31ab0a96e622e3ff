/* The models of a finished job, as prediction and the results file see them. */
#pragma once

#include "stage/job.h"
#include "study/results.h"

/* With its evidence and its probability, but no posterior. It needs no fitted_close. */
Fitted fitted_of(const Job *job, const Results *results, int model);

/* The same with its posterior. Unless `with_root`, a model that distributes leaves its matrices for
 * a MatrixSource to give. Call fitted_close whether or not it succeeds. */
bool restore_kept(const Job *job, const Results *results, int model, bool with_root, Fitted *fitted,
                  Error *error);

/* [n_estimators][M + 1] on the model's own basis, from the pool or the results; NULL if it is
 * tuned. */
bool estimator_weights_of(Pool *pool, const Job *job, const Results *results, int model,
                          const double **weights, Error *error);
