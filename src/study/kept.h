/* The models of a finished job, as prediction and the results file see them. */
#pragma once

#include "plan/plan.h"
#include "predict/fitted.h"
#include "study/results.h"

/* A view into the results, which leaves the scales, the basis and the root NULL. */
Fitted fitted_of(const Job *job, const Results *results, int model);

/* Gives such a view of a kept model its scales, its basis if it has one, and all that its form
 * needs. Only a plain design's root stays NULL, for a MatrixSource to give. Arrays come from the
 * pool. Call fitted_close whether or not it succeeds. */
bool fitted_complete(Pool *pool, const Job *job, const Results *results, int model, Fitted *fitted,
                     Error *error);

/* [n_estimators][M + 1] on the model's own basis, from the pool or the results; NULL if it is
 * tuned. */
bool estimator_weights_of(Pool *pool, const Job *job, const Results *results, int model,
                          const double **weights, Error *error);
