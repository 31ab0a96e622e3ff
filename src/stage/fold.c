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

double fold_seconds(const Job *job, const Design *design, int64_t n_fits) {
    const int64_t n_rows = job->dataset.train->n_rows,
                  n_folds = job_rows(job, FULL_DATA).resampling.n_folds;
    const double fitted = (double)n_rows * (1 - 1 / (double)n_folds),
                 size = fmin(design->order, fitted);
    const double each =
        (design_fits_rows(design) ? 0 : factor_seconds(job, design)) +
        design->model.type->fit_seconds(&design->model, &(FitSettings){0}, fitted, true);
    const double predicting =
        design->model.type->local
            ? (double)held_out_rows(job) * design->seconds.mean
            : level_3_seconds((double)n_rows * size * design->order, size, 120);
    return (double)n_fits * each + predicting;
}

static StagePlan plan(const Job *job, const Design *design) {
    const int64_t n_folds = job_rows(job, FULL_DATA).resampling.n_folds;
    if (!takes_folds(job, design))
        return (StagePlan){0};
    return (StagePlan){ONE_BLOCK, blocks_of(n_folds, 1), fold_seconds(job, design, n_folds),
                       .fallback = true};
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    (void)machine;
    const double output = VALUE_BYTES * (double)held_out_size(job);
    const double factor = design_fits_rows(design) ? 0 : square_bytes(design->order);
    const double fitting = factor + design->bytes.held_out + design->bytes.new_columns;
    return (StageBytes){0, output, output + fit_to_rows_bytes(job, design, fitting), output};
}

bool fold_add_errors(TaskRun *run, const RowSet *fold, HeldOutErrors errors) {
    const RowSet sample = held_out_sample(run->job);
    RowSet scored = job_scored_rows(run->job, run->design, run->context);
    scored.resampling = fold->resampling;
    scored.replicate = fold->replicate;
    Fitted *fitted = run_open_model(run, run->model);
    TRY(fitted_fit_rows(fitted, fold, run->error));
    const RowBlock *block = &fitted->stream.block;
    int64_t next = 0; /* in the sample */
    FOR_PARTS (rows, row_set_all(&scored), block->capacity) {
        AbsentRows absent;
        TRY(fitted_predict_absent(fitted, &scored, rows, true, &absent, run->error));
        for (int i = 0; i < absent.count; i++) {
            const int64_t row = row_set_row(&scored, absent.places[i]);
            const double residual = block->t[i] - absent.means[i];
            *errors.squared_error += block->weights[i] * square(residual);
            while (next + 1 < errors.n_sampled && row_set_row(&sample, next) < row)
                next++;
            if (row_set_row(&sample, next) != row)
                continue;
            errors.residuals[next] = residual;
            errors.variances[next] =
                absent.variances[i] + 1 / (fitted->fit.beta * block->weights[i]);
        }
    }
    *errors.squared_error *= sample_factor(&scored);
    held_out_mark_skipped(&scored, errors);
    return true;
}

static bool run_task(TaskRun *run) {
    const RowSet fold = job_rows(run->job, fold_set(run->spans.inner.first));
    return fold_add_errors(run, &fold, held_out_view(run->job, run->output->values));
}

int64_t held_out_output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)design, (void)spans;
    return held_out_size(job);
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
                              .waits_for = waits_for_fit,
                              .plan = plan,
                              .output_size = held_out_output_size,
                              .bytes = bytes,
                              .run = run_task,
                              .merge = held_out_merge};
