/* The sum of a design's FOLD outputs. */
#pragma once

#include "stage/stage.h"

typedef struct {
    double *squared_error; /* sum of c (t - y)^2 over all rows */
    int64_t n_sampled;     /* rows of job_held_out_sample */
    /* [n_sampled] t - y, and its predicted variance with the noise, from the fold that holds it out
     */
    double *residuals, *variances;
} HeldOutErrors;

HeldOutErrors held_out_view(const Job *job, double *values);

/* The rows whose held-out errors are kept one by one. */
static inline RowSet job_held_out_sample(const Job *job) {
    return row_set_sample(job_rows(job, FULL_DATA), MAX_SAMPLE_ROWS);
}
