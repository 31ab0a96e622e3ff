/* TERMS: a part of the rows -> the sums of their terms in a local model's evidence. */
#include "rows/bootstrap.h"
#include "stage/stage.h"

static double work_seconds(const Job *job, const Design *design) {
    return (double)job->dataset.train->n_rows * design->seconds.term;
}

static void choose(const Job *job, Design *design, double task_seconds) {
    if (!design->model.type->local)
        return;
    const int64_t count =
        task_count(work_seconds(job, design), design->seconds.open_columns, task_seconds);
    design->blocking.factor_rows =
        row_block_size(job->dataset.train->n_rows, count, BOOTSTRAP_BLOCK);
}

static StagePlan plan(const Job *job, const Design *design) {
    if (!design->model.type->local)
        return (StagePlan){0};
    const Blocks parts = blocks_of(job->dataset.train->n_rows, design->blocking.factor_rows);
    return (StagePlan){ONE_BLOCK, parts,
                       .seconds = work_seconds(job, design) +
                                  (double)parts.n_blocks * design->seconds.open_columns};
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)job, (void)spans;
    return design->model.type->local->n_sums;
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    (void)machine;
    return (StageBytes){.task = fit_to_rows_bytes(job, design, design->bytes.fit)};
}

static bool run_task(TaskRun *run) {
    Fitted *fitted = run_open_model(run, run->design->lead);
    return fitted_take_rows(fitted, &fitted->train, run->error) &&
           succeeded(
               fitted->model.type->local->add_terms(fitted, run->spans.inner, run->output->values),
               run->error);
}

static bool merge(DesignState *state, TaskSpans spans, Payload *output, Error *error) {
    (void)spans;
    TRY(payload_ensure(&state->merged[STAGE_TERMS], output->count, error));
    accumulate_values(state->merged[STAGE_TERMS].values, output->values, output->count);
    return true;
}

const StageType terms_stage = {.id = 40,
                               .ordered = true,
                               .waits_for = waits_for_features,
                               .choose = choose,
                               .plan = plan,
                               .output_size = output_size,
                               .bytes = bytes,
                               .run = run_task,
                               .merge = merge};
