/* The results file of `marlik update`. */
#pragma once

#include <sys/types.h>

#include "io/results/publish.h"
#include "predict/fitted_set.h"
#include "study/facts.h"

/* Writes as results_write does, but only the facts and the posteriors. `permissions` is its
 * permissions_limit. */
bool results_write_updated(const char *path, const JobFacts *facts, const FittedSet *stored,
                           const char *command, mode_t permissions, WholeFile **curve,
                           Error *error);
