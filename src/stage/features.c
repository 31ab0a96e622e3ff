/* FEATURES: the rows -> the context from which a design's other tasks work, such as its centres. */
#include "stage/stage.h"

static StagePlan plan(const Job *job, const Design *design) {
    (void)job;
    return (StagePlan){ONE_BLOCK, blocks_of(1, design->model.type->find != NULL),
                       .seconds = design->seconds.find_context};
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)job, (void)spans;
    return design->model.context_size;
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    (void)machine;
    return (StageBytes){.output = VALUE_BYTES * (double)design->model.context_size,
                        .task = fit_to_rows_bytes(job, design, design->bytes.find_context) -
                                design->bytes.columns};
}

static bool run_task(TaskRun *run) {
    const Fitted *fitted = run_open_model(run, run->design->lead);
    return fitted->model.type->find(&fitted->model, &fitted->settings, &fitted->train,
                                    run->output->values, run->error);
}

static bool merge(DesignState *state, TaskSpans spans, Payload *output, Error *error) {
    (void)spans, (void)error;
    payload_move(&state->context, output);
    return true;
}

const StageType features_stage = {.id = 8,
                                  .plan = plan,
                                  .output_size = output_size,
                                  .bytes = bytes,
                                  .run = run_task,
                                  .merge = merge};
