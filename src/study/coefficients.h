/* The formula that a job reports. */
#pragma once

#include "predict/coefficients.h"
#include "study/kept.h"

/* That of the best model that has one of at most READABLE_TERMS; n_terms is 0 if none has. Arrays
 * come from the pool. */
bool coefficients_of_job(Pool *pool, const Job *job, const Results *results,
                         const char *const *input_names, const Names *levels, Coefficients *formula,
                         Error *error);
