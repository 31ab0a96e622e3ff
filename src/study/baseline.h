/* The evidence of the constant model, which the summary measures the best model against whether or
 * not the grid holds it. */
#pragma once

#include "stage/job.h"

/* From the packed factor of any design with n_basis functions, or from the rows if that is NULL.
 * It also gives the sum of the logarithms of the rows' weights. */
bool baseline_evidence(const Job *job, const double *packed, int n_basis, double *log_evidence,
                       double *sum_log_weights, Error *error);
