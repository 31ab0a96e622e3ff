/* The exact leave-one-out errors of one model's evidence fit, from its leverages. */
#pragma once

#include "fit/posterior.h"
#include "rows/reader.h"
#include "stage/score.h"

typedef struct {
    const Job *job;
    Posterior posterior;
    double lambda;
    ResidualSums *sums;
    int64_t *hard_rows; /* those with less than MIN_SLACK; the leverages sum to at most n_free */
    int n_hard;
} LeaveOneOut;

/* Check both pools afterwards. leave_one_out_finish needs neither the input nor what comes from
 * `roots`. */
LeaveOneOut leave_one_out_new(Pool *pool, Pool *roots, const Job *job, const ScoreInput *input,
                              ResidualSums *sums);

/* Adds the stream's block. `matrix` is its [1 Phi], which is destroyed, and `errors` is y - t. */
void leave_one_out_add(LeaveOneOut *self, const RowStream *stream, Span rows, double *matrix,
                       const double *errors);

/* Adds the rows that were put off, if any, by further passes over all the data. */
bool leave_one_out_finish(LeaveOneOut *self, RowStream *stream, Error *error);
