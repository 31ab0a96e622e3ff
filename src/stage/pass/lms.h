/* LMS takes the rows one by one, so it streams them again where other fits use the factor. */
#pragma once

#include "stage/job.h"

/* Fills in the LMS estimates, if there are any. For the full data, `replicates` is {FULL_DATA, 1}.
 */
bool lms_fill(const Job *job, int model, Span replicates, Fit *fit, Error *error);

/* Given those of the fit. */
double lms_bytes(const Job *job, const Machine *machine, const Design *design, int64_t n_sets);
