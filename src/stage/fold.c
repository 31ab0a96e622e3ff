/* FOLD: one fold of a kept, tuned model -> its errors on the rows that it was not fitted to. Where
 * theta is held, the leave-one-out errors serve instead. */
#include "stage/fold.h"

#include "stage/factor.h"

enum { MIN_FOLDED_ROWS = 3 };

HeldOutErrors held_out_view(const Job *job, double *values) {
    const int64_t n = MIN(job->dataset.train->n_rows, MAX_SAMPLE_ROWS);
    return (HeldOutErrors){values, n, values + 1, values + 1 + n};
}

static StageSet waits_for(const Design *design) {
    (void)design;
    return STAGE_BIT(STAGE_FOLD) - 1;
}

static StagePlan plan(const Job *job, const Design *design) {
    const int64_t n_rows = job->dataset.train->n_rows,
                  n_folds = job_rows(job, FULL_DATA).resampling.n_folds;
    if (!model_is_tuned(&job->grid.models[design->lead]) || learner_holds_all(job, design) ||
        n_rows < MIN_FOLDED_ROWS || n_folds < 2)
        return (StagePlan){0};
    const double fitted = (double)n_rows * (1 - 1 / (double)n_folds);
    const double each = learner_seconds(job, design, fitted, true) +
                        (design->kind == DESIGN_SHRUNK ? factor_seconds(job, design) : 0);
    const double size = fmin(design->order, fitted);
    return (StagePlan){ONE_BLOCK, blocks_of(n_folds, 1),
                       (double)n_folds * each +
                           level_3_seconds((double)n_rows * size * design->order, size, 120),
                       .fallback = true};
}

static bool is_needed(const DesignState *state) {
    return state->kept[state->design->lead];
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)design, (void)spans;
    return 1 + 2 * MIN(job->dataset.train->n_rows, MAX_SAMPLE_ROWS);
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    const double output = VALUE_BYTES * (double)output_size(job, design, (TaskSpans){0});
    const double posterior =
        design->kind == DESIGN_SHRUNK ? 2 * upper_bytes(machine, design->order) : 0;
    return (StageBytes){0, output, output + learner_bytes(job, design) + posterior, output};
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

static bool run_task(TaskRun *run) {
    const Job *job = run->job;
    const RowSet fitted = job_rows(job, fold_set(run->spans.inner.first)),
                 all = job_rows(job, FULL_DATA);
    const RowSet sample = job_held_out_sample(job);
    const HeldOutErrors errors = held_out_view(job, run->output->values);
    Learner *learner = &run->learner;
    TRY(learner_open(learner, job, run->design, run->error) &&
        learner_load(learner, &fitted, run->error) &&
        learner_tune(learner, (const Tuning *)run->context, run->error));

    RowBlock *block = &learner->stream.block;
    int64_t next = 0; /* in the sample */
    FOR_PARTS (rows, row_set_all(&all), block->capacity) {
        uint8_t counts[MAX_READ_ROWS];
        int64_t listed[MAX_READ_ROWS];
        double means[MAX_READ_ROWS], variances[MAX_READ_ROWS];
        resampling_counts(&fitted.resampling, fitted.replicate, rows, counts);
        TRY(row_set_read(&all, rows, block, run->error));
        const int n = keep_held_out(block, job->dataset.n_inputs, rows, counts, listed);
        TRY(n == 0 || succeeded(learner_type(&job->grid.models[run->design->lead])
                                    ->predict(learner, n, means, variances),
                                run->error));
        for (int i = 0; i < n; i++) {
            *errors.squared_error += block->weights[i] * square(block->t[i] - means[i]);
            while (next + 1 < errors.n_sampled && row_set_row(&sample, next) < listed[i])
                next++;
            if (row_set_row(&sample, next) != listed[i])
                continue;
            errors.residuals[next] = block->t[i] - means[i];
            errors.variances[next] =
                variances[i] + 1 / (learner->evidence.beta * block->weights[i]);
        }
    }
    return true;
}

static bool merge(DesignState *state, TaskSpans spans, Payload *output, Error *error) {
    Payload *total = &state->models[spans.outer.first].merged[STAGE_FOLD];
    TRY(payload_ensure(total, output->count, error));
    accumulate_values(total->values, output->values, output->count);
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
                              .merge = merge,
                              .is_needed = is_needed};
