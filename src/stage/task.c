#include "stage/task.h"

#define STAGE_ADDRESS(stage, type) &(type),
const StageType *const stage_types[STAGE_COUNT] = {STAGE_TABLE(STAGE_ADDRESS)};

Task task_to_disk(Task task) {
    if (task.stage >= 0)
        task.stage = stage_types[task.stage]->id;
    return task;
}

Task task_from_disk(Task task) {
    int16_t stage = 0;
    while (stage < STAGE_COUNT && stage_types[stage]->id != task.stage)
        stage++;
    if (task.stage >= 0)
        task.stage = stage;
    return task;
}

TaskSpans task_spans(const Job *job, Task task) {
    const StagePlan *plan = &job_design(job, task.lead)->stages[task.stage];
    task.index = MAX(task.index, 0);
    return (TaskSpans){block_span(plan->outer, task.index / plan->inner.n_blocks),
                       block_span(plan->inner, task.index % plan->inner.n_blocks),
                       (Stage)task.stage};
}

bool task_needs_group(Task task) {
    return task.grouped && stage_types[task.stage]->on_group;
}

bool task_is_saved_late(Task task) {
    return stage_types[task.stage]->remake != NULL;
}

double task_seconds(const Job *job, Task task) {
    const StagePlan *plan = &job_design(job, task.lead)->stages[task.stage];
    return task_combines(task) ? 0 : plan->seconds / (double)plan->n_tasks;
}

int64_t task_output_size(const Job *job, Task task) {
    return stage_types[task.stage]->output_size(job, job_design(job, task.lead),
                                                task_spans(job, task));
}

bool task_run(const Job *job, Task task, Payload *input, Payload *output, Error *error) {
    TaskRun run = {
        job,           job_design(job, task.lead), task.lead, task_spans(job, task), input, output,
        .error = error};
    const StageType *type = stage_types[task.stage];
    /* It is copied, as tasks free their input early. */
    Payload context = {0};
    const int64_t n_context =
        task_combines(task) ? 0 : stage_context_size(run.design, (Stage)task.stage);
    bool done = n_context == 0 || payload_create(&context, n_context, error);
    if (context.values) {
        input->count -= n_context;
        append_values(context.values, input->values + input->count, n_context);
        run.context = context.values;
    }
    done = done && payload_create(output, task_output_size(job, task), error) &&
           (task_combines(task) ? type->combine : type->run)(&run);
    row_stream_close(&run.stream);
    fitted_close(&run.fitted);
    pool_release(&run.pool);
    payload_free(&context);
    payload_free(input);
    if (!done) {
        const Error cause = *error;
        error_set(error, cause.code, "model %s: %s", job->grid.models[task.lead].label,
                  cause.message);
        payload_free(output);
    }
    return done;
}
