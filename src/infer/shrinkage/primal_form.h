/* The primal form: the evidence for tuner.h when weight j has variance v_j(theta) / alpha, from a
 * factor: O(M^3), whatever the number of rows. */
#pragma once

#include "infer/shrinkage/traits.h"

typedef struct PrimalForm PrimalForm;

/* NULL if the pool is exhausted. */
PrimalForm *primal_form_new(Pool *pool, int max_basis, int max_theta);

/* The problem is of a Factor, and has at least one column. Without traits every v_j is 1, and there
 * are no slopes. */
TunerObjective primal_form_objective(PrimalForm *self, const Problem *problem,
                                     const TraitTable *traits);

/* The penalised weights [problem->cols] at the last `value`. */
const double *primal_form_mean(const PrimalForm *self);

/* The rough cost of one evaluation. */
double primal_form_seconds(int n_basis, int n_theta);
