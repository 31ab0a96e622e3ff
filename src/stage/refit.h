/* How many replicates a REFIT task holds at once, which the plan needs for its memory. */
#pragma once

#include "plan/plan.h"

/* Factors: a vector's worth, unless they are large. */
int refit_batch_size(const Design *design);

/* Gram matrices, when the task sums its own. */
int64_t refit_grams_held(const Job *job, const Design *design);
