/* A model's errors on rows that it was not fitted to. They come from FOLD or from LEAVE_OUT, and
 * the constant's from BASELINE. All are at the rows of one fixed sample, on the modelled scale. */
#pragma once

#include "stage/stage.h"

#define HELD_OUT_STAGES (STAGE_BIT(STAGE_FOLD) | STAGE_BIT(STAGE_LEAVE_OUT))

static inline int64_t held_out_rows(const Job *job) {
    return MIN(job->dataset.train->n_rows, MAX_SAMPLE_ROWS);
}

typedef struct {
    double *squared_error; /* from folds: the sum of c (t - y)^2 over all rows */
    int64_t n_sampled;
    double *residuals; /* t - y, or NaN where it is not known */
    double *variances; /* that were predicted, with the noise */
} HeldOutErrors;

static inline int64_t held_out_size(const Job *job) {
    return 1 + 2 * held_out_rows(job);
}

static inline HeldOutErrors held_out_view(const Job *job, double *values) {
    const int64_t n = held_out_rows(job);
    return (HeldOutErrors){values, n, values + 1, values + 1 + n};
}

/* Sets NaN at the rows that a thinned sample skips. */
static inline void held_out_mark_skipped(const RowSet *sample, HeldOutErrors errors) {
    for (int64_t i = 0; sample->stride > 1 && i < errors.n_sampled; i++)
        if (i / 2 % sample->stride != 0 || i / 2 == errors.n_sampled / 2)
            errors.residuals[i] = errors.variances[i] = NAN;
}

/* Takes a sum over a set to one over all the training rows. */
static inline double sample_factor(const RowSet *set) {
    return (double)set->source->n_rows / (double)row_set_all(set).count;
}

/* What the other folds say of each row. Without folds, the other rows stand for them. */
typedef struct {
    double *residuals; /* t less their mean */
    double *weights;
    double *is_inside; /* 1 if every input that is a number lies within their range, and else 0 */
} Baseline;

static inline int64_t baseline_size(const Job *job) {
    return 3 * held_out_rows(job);
}

static inline Baseline baseline_view(const Job *job, double *values) {
    const int64_t n = held_out_rows(job);
    return (Baseline){values, values + n, values + 2 * n};
}

static inline bool job_has_folds(const Job *job) {
    return job->dataset.train->n_rows >= 3 && job_rows(job, FULL_DATA).resampling.n_folds >= 2;
}

/* Whether its leave-one-out errors are too low to stand for those of folds: because theta has seen
 * every row, or because a row that is left out leaves the rest of its group in. */
static inline bool design_needs_folds(const Job *job, const Design *design) {
    return job->dataset.groups || design->model.needs_folds;
}

/* Fits the task's model to a fold, and fills in the errors of the rows that it holds out. */
bool fold_add_errors(TaskRun *run, const RowSet *fold, HeldOutErrors errors);
double fold_seconds(const Job *job, const Design *design, int64_t n_fits);

/* Operations of both stages. The sum of the outputs becomes state->errors. */
int64_t held_out_output_size(const Job *job, const Design *design, TaskSpans spans);
bool held_out_merge(DesignState *state, TaskSpans spans, Payload *output, Error *error);
