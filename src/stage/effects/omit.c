/* OMIT: one input -> the evidence of the best model when it is fitted again without it, prior and
 * all. */
#include "stage/effects/omit.h"

bool omitter_open(TaskRun *run, Omitter *self) {
    *self = (Omitter){run, (const BestModel *)run->input->values,
                      .omitted = POOL_NEW(&run->pool, bool, run->job->dataset.n_inputs)};
    run_open_model(run, run->model)->fit.log_evidence = self->best->log_evidence;
    return run_has_memory(run) &&
           (design_fits_rows(run->design) ||
            succeeded(factor_unpack_new(&run->pool, job_order(run->job, run->model),
                                        run->input->values + DOUBLES_IN(BestModel), &self->factor),
                      run->error));
}

bool omitter_fit(Omitter *self, double *log_evidence) {
    TaskRun *run = self->run;
    const FitRemains remains = {.factor = design_fits_rows(run->design) ? NULL : &self->factor};
    return run->fitted.model.type->without(&run->fitted, &remains, self->omitted, log_evidence,
                                           run->error);
}

bool omitter_omit_unchosen(Omitter *self) {
    const Dataset *dataset = &self->run->job->dataset;
    for (int column = 0; column < dataset->n_inputs; column++)
        self->omitted[column] = column != dataset_group_input(dataset);
    for (int position = 0; position < self->best->count; position++)
        omitter_set(self, position, false);
    return self->best->count == MAX_EFFECTS && dataset->n_inputs > MAX_EFFECTS;
}

StagePlan omitter_plan(const Job *job, const Design *design, int n_tasks, double n_fits) {
    const int model = effects_largest_model(job, design);
    if (model < 0)
        return (StagePlan){0};
    const Model *own = job_model(job, model);
    return (StagePlan){ONE_BLOCK, blocks_of(n_tasks, 1), n_fits * own->type->seconds(own).without,
                       .fallback = true};
}

StageBytes omitter_bytes(const Job *job, const Machine *machine, const Design *design) {
    const int model = effects_largest_model(job, design);
    const double input = effects_input_bytes(job, design);
    const double factor =
        input > 0 ? upper_bytes(machine_counter(machine), job_order(job, model)) : 0;
    const double fitting = job_model_bytes(job, machine, model).without;
    return (StageBytes){.input = input,
                        .task = input + factor + fit_to_rows_bytes(job, design, fitting) -
                                design->bytes.columns};
}

bool merge_by_position(DesignState *state, TaskSpans spans, Payload *output, Error *error) {
    Payload *merged = &state->merged[spans.stage];
    TRY(payload_ensure(merged, MAX_EFFECTS * output->count, error));
    append_values(merged->values + spans.inner.first * output->count, output->values,
                  output->count);
    return true;
}

static StageSet waits_for(const Design *design) {
    (void)design;
    return STAGES_TO_FIT | STAGE_BIT(STAGE_EFFECTS);
}

static StagePlan plan(const Job *job, const Design *design) {
    return omitter_plan(job, design, effects_most(job), effects_most(job));
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)job, (void)design, (void)spans;
    return 1;
}

static bool run_task(TaskRun *run) {
    const int position = (int)run->spans.inner.first;
    Omitter omitter;
    TRY(omitter_open(run, &omitter));
    if (position >= omitter.best->count)
        return true;
    omitter_set(&omitter, position, true);
    return omitter_fit(&omitter, run->output->values);
}

const StageType omit_stage = {.id = 12,
                              .after_ranking = true,
                              .waits_for = waits_for,
                              .plan = plan,
                              .output_size = output_size,
                              .bytes = omitter_bytes,
                              .input = effects_input,
                              .run = run_task,
                              .merge = merge_by_position,
                              .is_needed = effects_are_needed};
