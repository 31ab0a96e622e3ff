/* The evidence for tuning.h when weight j has variance v_j(theta) / alpha, from a factor: O(M^3),
 * whatever the number of rows. */
#pragma once

#include "fit/shrinkage/traits.h"

typedef struct AmongWeights AmongWeights;

/* NULL if the pool is exhausted. */
AmongWeights *among_weights_new(Pool *pool, int max_basis, int max_theta);

/* The problem is of a Factor, and has at least one column. */
TuningObjective among_weights_objective(AmongWeights *self, const Problem *problem,
                                        const TraitTable *traits);

/* The penalised weights [problem->cols] at the last `value`. */
const double *among_weights_mean(const AmongWeights *self);

/* One evaluation. */
double among_weights_seconds(int n_basis, int n_theta);
