/* The sum of a design's FOLD outputs. */
#pragma once

#include "stage/stage.h"

typedef struct {
    double *squared_errors; /* [design->n_models] sum of c (t - y)^2 over all rows, if it is kept */
    int64_t n_sampled;      /* rows of job_held_out_sample */
    /* [n_sampled] If the design has the best model, its t - y, and its predicted variance with the
     * noise, from the fold that holds it out
     */
    double *residuals, *variances;
} HeldOutErrors;

HeldOutErrors held_out_view(const Job *job, const Design *design, double *values);

/* Whether its leave-one-out errors are too low to stand for those of folds: because theta has seen
 * every row, or because a row that is left out leaves the rest of its group in. */
bool design_needs_folds(const Job *job, const Design *design);

/* The rows whose held-out errors are kept one by one. */
static inline RowSet job_held_out_sample(const Job *job) {
    return row_set_sample(job_rows(job, FULL_DATA), MAX_SAMPLE_ROWS);
}
