/* The ranking rule. The best model has the fewest functions, and then the lowest index, among those
 * within max(1e-9, 1e-12 |ln p|) of the highest evidence. A tuned model's evidence is good to
 * about a nat, so where the highest is one's, the margin is 1, and evidence comes before index.
 * Models that were passed over take no part, and at least one must not have been. */
#pragma once

#include "model/model.h"

/* Model m has the log evidence log_evidence[m * stride]. */
int choose_best(const Model *models, int n_models, const double *log_evidence, int64_t stride);

/* Replaces each log evidence by the model's probability, and returns the best. */
int choose_with_probabilities(const Model *models, int n_models, double *values);
