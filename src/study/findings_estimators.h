/* Which estimator did best, how near the evidence fit came, and which ones failed. */
#pragma once

#include "study/summary.h"

enum { SHOWN_METHODS = 8 };

/* For the best model, each method's estimator of least expected loss, from the least up. */
typedef struct {
    int count; /* 0 without estimators or without replicates */
    int estimators[SHOWN_METHODS];
} LeadingEstimators;

LeadingEstimators leading_estimators(const Summary *summary);
const char *estimator_method(Summary *summary, int estimator);

void find_no_comparison(Summary *summary);
void find_least_loss(Summary *summary);
void find_sweep_ends(Summary *summary);
void find_better_model(Summary *summary);
void find_failures(Summary *summary);
