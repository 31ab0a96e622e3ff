/* FOLD: one fold of a model -> its errors on the rows that it was not fitted to. */
#include "stage/factor.h"
#include "stage/held_out.h"

/* The check compares models on the same folds, so a plain one takes them too while that is cheap.
 */
static bool takes_folds(const Job *job, const Design *design) {
    const bool for_check = job->config.check && design->model.type->distributes &&
                           job->dataset.train->n_rows <= MAX_SAMPLE_ROWS;
    return (for_check || design_needs_folds(job, design)) && job_has_folds(job) && !design->grouped;
}

static StageSet waits_for(const Design *design) {
    (void)design;
    return STAGES_TO_FIT;
}

double fold_seconds(const Job *job, const Design *design, int64_t n_fits) {
    const int64_t n_rows = job->dataset.train->n_rows,
                  n_folds = job_rows(job, FULL_DATA).resampling.n_folds;
    const double fitted = (double)n_rows * (1 - 1 / (double)n_folds),
                 size = fmin(design->order, fitted);
    const double each =
        (design_fits_rows(design) ? 0 : factor_seconds(job, design)) +
        design->model.type->fit_seconds(&design->model, &(FitSettings){0}, fitted, true);
    return (double)n_fits * each +
           level_3_seconds((double)n_rows * size * design->order, size, 120);
}

static StagePlan plan(const Job *job, const Design *design) {
    const int64_t n_folds = job_rows(job, FULL_DATA).resampling.n_folds;
    if (!takes_folds(job, design))
        return (StagePlan){0};
    return (StagePlan){ONE_BLOCK, blocks_of(n_folds, 1), fold_seconds(job, design, n_folds),
                       .fallback = true};
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)design, (void)spans;
    return held_out_size(job);
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    (void)machine;
    const double output = VALUE_BYTES * (double)output_size(job, design, (TaskSpans){0});
    const double factor = design_fits_rows(design) ? 0 : square_bytes(design->order);
    const double fitting = factor + design->bytes.held_out + design->bytes.new_columns;
    return (StageBytes){0, output, output + fit_to_rows_bytes(job, design, fitting), output};
}

/* Closes up the rows of the block that have a count of 0, and lists them. */
static int keep_held_out(RowBlock *block, int n_inputs, Span rows, const uint8_t *counts,
                         int64_t *listed) {
    int n = 0;
    for (int i = 0; i < rows.count; i++) {
        if (counts[i] > 0)
            continue;
        for (int64_t d = 0; d < n_inputs; d++)
            block->x[d * block->capacity + n] = block->x[d * block->capacity + i];
        block->t[n] = block->t[i];
        block->weights[n] = block->weights[i];
        listed[n++] = rows.first + i;
    }
    return n;
}

bool fold_add_errors(TaskRun *run, const RowSet *fold, HeldOutErrors errors) {
    const Job *job = run->job;
    const RowSet all = job_rows(job, FULL_DATA), sample = held_out_sample(job);
    Fitted *fitted = run_open_model(run, run->model);
    TRY(fitted_fit_rows(fitted, fold, run->error));
    RowBlock *block = &fitted->stream.block;
    int64_t next = 0; /* in the sample */
    FOR_PARTS (rows, row_set_all(&all), block->capacity) {
        uint8_t counts[MAX_READ_ROWS];
        int64_t listed[MAX_READ_ROWS];
        double means[MAX_READ_ROWS], variances[MAX_READ_ROWS];
        resampling_counts(&fold->resampling, fold->replicate, rows, counts);
        TRY(row_set_read(&all, rows, block, run->error));
        const int n = keep_held_out(block, job->dataset.n_inputs, rows, counts, listed);
        TRY(n == 0 || fitted->model.type->held_out(fitted, n, means, variances, run->error));
        for (int i = 0; i < n; i++) {
            *errors.squared_error += block->weights[i] * square(block->t[i] - means[i]);
            while (next + 1 < errors.n_sampled && row_set_row(&sample, next) < listed[i])
                next++;
            if (row_set_row(&sample, next) != listed[i])
                continue;
            errors.residuals[next] = block->t[i] - means[i];
            errors.variances[next] = variances[i] + 1 / (fitted->fit.beta * block->weights[i]);
        }
    }
    return true;
}

static bool run_task(TaskRun *run) {
    const RowSet fold = job_rows(run->job, fold_set(run->spans.inner.first));
    return fold_add_errors(run, &fold, held_out_view(run->job, run->output->values));
}

bool held_out_merge(DesignState *state, TaskSpans spans, Payload *output, Error *error) {
    (void)spans;
    TRY(payload_ensure(state->errors, output->count, error));
    accumulate_values(state->errors->values, output->values, output->count);
    return true;
}

const StageType fold_stage = {.id = 9,
                              .ordered = true,
                              .after_ranking = true,
                              .waits_for = waits_for,
                              .plan = plan,
                              .output_size = output_size,
                              .bytes = bytes,
                              .run = run_task,
                              .merge = held_out_merge};
