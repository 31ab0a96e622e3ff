/* For results that are to be shared. A level that few rows have points to those rows, and its
 * effect tells their targets. Every level of a random intercept, such as a patient, is rare. */
#pragma once

#include "predict/effects/effects.h"
#include "stage/job.h"
#include "study/facts.h"

enum { LEAST_NAMED_ROWS = 5 };

/* Replaces the names of rare levels, and drops their points on the curves and the notes that quote
 * them. It changes nothing that the two structs point to: new arrays come from the pool. */
bool withhold_rare_levels(Pool *pool, const Job *job, JobFacts *facts, Effects *effects,
                          Error *error);
