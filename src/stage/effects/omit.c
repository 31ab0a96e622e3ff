/* OMIT: one input -> the evidence of the best model when it is fitted again without it, prior and
 * all. */
#include "stage/effects/effects.h"

static StageSet waits_for(const Design *design) {
    (void)design;
    return STAGES_TO_FIT | STAGE_BIT(STAGE_EFFECTS);
}

static StagePlan plan(const Job *job, const Design *design) {
    const int model = effects_largest_model(job, design);
    if (model < 0)
        return (StagePlan){0};
    const Model *own = job_model(job, model);
    const double each = own->type->seconds(own).without;
    const int n_tasks = effects_most(job);
    return (StagePlan){ONE_BLOCK, blocks_of(n_tasks, 1), n_tasks * each, .fallback = true};
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)job, (void)design, (void)spans;
    return 1;
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    const int model = effects_largest_model(job, design);
    const double input = effects_input_bytes(job, design);
    const double factor =
        input > 0 ? upper_bytes(machine_counter(machine), job_order(job, model)) : 0;
    const double fitting = job_model_bytes(job, machine, model).without;
    return (StageBytes){.input = input,
                        .task = input + factor + fit_to_rows_bytes(job, design, fitting) -
                                design->bytes.columns};
}

static bool run_task(TaskRun *run) {
    const BestModel *best = (const BestModel *)run->input->values;
    const int column = (int)best->columns[run->spans.inner.first];
    if (column < 0)
        return true;
    bool *omitted = POOL_NEW(&run->pool, bool, run->job->dataset.n_inputs);
    TRY(run_has_memory(run));
    omitted[column] = true;
    Fitted *fitted = run_open_model(run, run->model);
    fitted->fit.log_evidence = best->log_evidence;
    Factor factor;
    const FitRemains remains = {.factor = design_fits_rows(run->design) ? NULL : &factor};
    if (remains.factor)
        TRY(succeeded(factor_unpack_new(&run->pool, job_order(run->job, run->model),
                                        run->input->values + DOUBLES_IN(BestModel), &factor),
                      run->error));
    return fitted->model.type->without(fitted, &remains, omitted, run->output->values, run->error);
}

static bool merge(DesignState *state, TaskSpans spans, Payload *output, Error *error) {
    TRY(payload_ensure(&state->merged[STAGE_OMIT], MAX_EFFECTS, error));
    state->merged[STAGE_OMIT].values[spans.inner.first] = output->values[0];
    return true;
}

const StageType omit_stage = {.id = 12,
                              .after_ranking = true,
                              .waits_for = waits_for,
                              .plan = plan,
                              .output_size = output_size,
                              .bytes = bytes,
                              .input = effects_input,
                              .run = run_task,
                              .merge = merge,
                              .is_needed = effects_are_needed};
