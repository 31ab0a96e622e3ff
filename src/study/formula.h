/* The formula that a job reports. */
#pragma once

#include "predict/formula.h"
#include "study/kept.h"

/* That of the best model that has one of at most READABLE_TERMS; n_terms is 0 if none has. Arrays
 * come from the pool. */
bool formula_of_job(Pool *pool, const Job *job, const Results *results,
                    const char *const *input_names, const Names *levels, Formula *formula,
                    Error *error);
