/* GAPS: one inner value of a swept input -> the best model's errors on its rows, when it is fitted
 * without them. The input is the model's HeldOutErrors, and then the job's Baseline. */
#include "stage/gaps.h"

#include "stage/held_out.h"

/* Over the sampled rows of the value. */
typedef struct {
    double weight;
    double by_value, by_row; /* sums of c e^2, held out with the value and as usual */
} GapErrors;

static int count_tasks(const SweptInputs *swept) {
    int count = 0;
    for (int i = 0; i < swept->count; i++)
        count += swept_count_held(&swept->inputs[i]);
    return count;
}

static StageSet waits_for(const Design *design) {
    (void)design;
    return STAGES_TO_FIT | HELD_OUT_STAGES;
}

static StagePlan plan(const Job *job, const Design *design) {
    const int n_tasks = count_tasks(&job->dataset.swept);
    if (n_tasks == 0 || design->grouped || !job_has_folds(job))
        return (StagePlan){0};
    return (StagePlan){ONE_BLOCK, blocks_of(n_tasks, 1), fold_seconds(job, design, n_tasks),
                       .fallback = true};
}

static bool is_needed(const DesignState *state) {
    return state->errors->values != NULL;
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)job, (void)design, (void)spans;
    return DOUBLES_IN(GapErrors);
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    const double input = VALUE_BYTES * (double)(held_out_size(job) + baseline_size(job));
    const double groups = (double)sizeof(int32_t) * (double)job->dataset.train->n_rows;
    return (StageBytes){.input = input,
                        .task = input + groups + fold_stage.bytes(job, machine, design).task};
}

static bool input(const DesignState *state, TaskSpans spans, Payload *payload, Error *error) {
    (void)spans;
    return payload_append(payload, state->errors, error) &&
           payload_append(payload, state->baseline, error);
}

/* The rows with this value are one of two groups, and the set is the fold that holds it out. */
static bool hold_value_out(TaskRun *run, int column, double value, RowSet *set) {
    *set = job_rows(run->job, FULL_DATA);
    const Span all = row_set_all(set);
    int32_t *groups = POOL_NEW(&run->pool, int32_t, all.count);
    RowBlock block = row_block_create(&run->pool, 64, run->job->dataset.n_inputs);
    TRY(run_has_memory(run));
    FOR_PARTS (rows, all, block.capacity) {
        TRY(row_set_read(set, rows, &block, run->error));
        for (int64_t i = 0; i < rows.count; i++)
            groups[rows.first + i] = block.x[column * block.capacity + i] == value;
    }
    set->resampling =
        (Resampling){.n_rows = all.count, .n_folds = 2, .groups = groups, .n_groups = 2};
    uint8_t count = 0; /* of the first row, in the first fold */
    resampling_counts(&set->resampling, fold_set(0), (Span){0, 1}, &count);
    set->replicate = fold_set(count == groups[0]);
    return true;
}

static bool run_task(TaskRun *run) {
    const Job *job = run->job;
    const SweptInput *swept = job->dataset.swept.inputs;
    int k = (int)run->spans.inner.first;
    for (; k >= swept_count_held(swept); swept++)
        k -= swept_count_held(swept);
    RowSet fold;
    double *values = POOL_NEW(&run->pool, double, held_out_size(job));
    TRY(hold_value_out(run, swept->column, swept->values[swept_held_value(swept, k)], &fold));
    const HeldOutErrors whole = held_out_view(job, values);
    const HeldOutErrors usual = held_out_view(job, run->input->values);
    const double *weights = baseline_view(job, run->input->values + held_out_size(job)).weights;
    TRY(fold_add_errors(run, &fold, whole));
    GapErrors *errors = (GapErrors *)run->output->values;
    for (int64_t i = 0; i < whole.n_sampled; i++) {
        if (whole.variances[i] == 0 || !isfinite(whole.residuals[i] + usual.residuals[i]))
            continue;
        errors->weight += weights[i];
        errors->by_value += weights[i] * square(whole.residuals[i]);
        errors->by_row +=
            swept->is_group ? 1 / run->fitted.fit.beta : weights[i] * square(usual.residuals[i]);
    }
    return true;
}

static bool merge(DesignState *state, TaskSpans spans, Payload *output, Error *error) {
    Payload *all = &state->merged[STAGE_GAPS];
    TRY(payload_ensure(all, count_tasks(&state->job->dataset.swept) * output->count, error));
    append_values(all->values + spans.inner.first * output->count, output->values, output->count);
    return true;
}

const StageType gaps_stage = {.id = 20,
                              .after_ranking = true,
                              .waits_for = waits_for,
                              .plan = plan,
                              .output_size = output_size,
                              .bytes = bytes,
                              .input = input,
                              .run = run_task,
                              .merge = merge,
                              .is_needed = is_needed};

/* What holding out a whole value adds to the squared error, which leaves out the noise. */
static double excess_of(GapErrors errors) {
    return errors.weight > 0 ? fmax(errors.by_value - errors.by_row, 0) / errors.weight : 0;
}

/* A gap takes the mean excess of the nearest values on either side that were held out. Those left
 * a gap twice as wide, and an error of interpolation falls at least in proportion to the width. */
static void fill_errors(SweptInput *swept, const GapErrors *errors) {
    const int n_held = swept_count_held(swept);
    GapErrors total = {0};
    for (int k = 0; k < n_held; k++)
        total = (GapErrors){total.weight + errors[k].weight, total.by_value + errors[k].by_value,
                            total.by_row + errors[k].by_row};
    swept->value_error = sqrt(total.by_value / total.weight);
    swept->row_error = sqrt(total.by_row / total.weight);
    for (int gap = 0, above = 0; gap + 1 < swept->n_values; gap++) {
        while (above < n_held && swept_held_value(swept, above) <= gap)
            above++;
        const double excess =
            (excess_of(errors[MAX(above - 1, 0)]) + excess_of(errors[MIN(above, n_held - 1)])) / 2;
        swept->gap_variances[gap] = excess / 4;
    }
}

SweptInputs gaps_collect(const DesignState *state) {
    SweptInputs swept = state->job->dataset.swept;
    const GapErrors *errors = (const GapErrors *)state->merged[STAGE_GAPS].values;
    for (int i = 0; i < swept.count; errors += swept_count_held(&swept.inputs[i++]))
        fill_errors(&swept.inputs[i], errors);
    return swept;
}
