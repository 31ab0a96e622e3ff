#include "study/progress.h"

#include "plan/designs.h"

static bool are_complete(const DesignProgress *self, StageSet stages) {
    return (self->complete & stages) == stages;
}

static StageSet stages_saved_late(void) {
    StageSet stages = 0;
    for (int s = 0; s < STAGE_COUNT; s++)
        stages |= stage_types[s]->remake ? STAGE_BIT(s) : 0;
    return stages;
}

StageSet stages_of_design(void) {
    StageSet stages = 0;
    for (int s = 0; s < STAGE_COUNT; s++)
        stages |= stage_types[s]->after_ranking ? 0 : STAGE_BIT(s);
    return stages;
}

int64_t progress_tasks_due(const DesignProgress *self, Stage stage) {
    const StageType *type = stage_types[stage];
    const int64_t n_tasks = self->state->design->stages[stage].n_tasks;
    if (n_tasks == 0 || !(self->asked & STAGE_BIT(stage)))
        return 0;
    return !type->after_ranking || !type->is_needed || type->is_needed(self->state) ? n_tasks : 0;
}

bool progress_open(DesignProgress *self) {
    DesignState *state = self->state;
    const bool ranked = !(self->asked & stages_of_design());
    *self = (DesignProgress){state, self->work, .asked = self->asked};
    for (Stage s = 0; s < STAGE_COUNT; s++) {
        const int64_t n = progress_tasks_due(self, s);
        if (n == 0) {
            self->complete |= STAGE_BIT(s);
            continue;
        }
        self->undecided |= state->design->stages[s].fallback && !ranked ? STAGE_BIT(s) : 0;
        self->stages[s] = (StageProgress){n, stage_window(state->job, state->design, s),
                                          .received = POOL_NEW(&self->pool, bool, n),
                                          .waiting = POOL_NEW(&self->pool, Payload, n)};
    }
    state->models = ranked ? NULL : POOL_NEW(&self->pool, ModelState, state->design->n_models);
    if (self->pool.exhausted)
        pool_release(&self->pool);
    else
        self->phase = OPEN;
    return self->phase == OPEN;
}

void progress_close(DesignProgress *self) {
    DesignState *state = self->state;
    for (int s = 0; s < STAGE_COUNT; s++) {
        for (int64_t i = 0; i < self->stages[s].n_tasks; i++)
            payload_free(&self->stages[s].waiting[i]);
        for (int i = 0; state->models && i < state->design->n_models; i++)
            payload_free(&state->models[i].merged[s]);
        payload_free(&state->merged[s]);
    }
    pool_release(&self->pool);
    self->phase = CLOSED;
}

/* Starts a task that combines the outputs that are next in turn, if there are any. */
static bool next_combining(StageProgress *stage, Task *task) {
    if (!stage_types[task->stage]->combine || stage->combining)
        return false;
    int64_t count = 0, n_values = 0;
    for (int64_t i = stage->n_merged; i < stage->n_tasks && stage->received[i]; i++, count++) {
        n_values += stage->waiting[i].count;
        if (count > 0 && n_values > MAX_PAYLOAD)
            break;
    }
    stage->combining = count > 0;
    task->index = -count;
    return stage->combining;
}

static bool combining_input(DesignState *state, StageProgress *stage, Task task, Payload *input,
                            Error *error) {
    const int64_t size = state->factor.count;
    TRY(payload_create(input, (1 - task.index) * size, error));
    for (int64_t k = 0; k <= -task.index; k++) {
        Payload *part = k == 0 ? &state->factor : &stage->waiting[stage->n_merged + k - 1];
        append_values(input->values + k * size, part->values, size);
        payload_free(part);
    }
    return true;
}

bool progress_next(DesignProgress *self, StageSet among, bool for_group, Task *task) {
    const Design *design = self->state->design;
    for (StageSet left = among & ~self->complete; left; left &= left - 1) {
        const int s = __builtin_ctz(left);
        StageProgress *stage = &self->stages[s];
        while (stage->next < stage->n_tasks && stage->received[stage->next])
            stage->next++;
        *task = (Task){self->state->model, design->grouped, (int16_t)s, 0};
        if (!for_group && next_combining(stage, task))
            return true;
        task->index = stage->next;
        if (stage->next < MIN(stage->n_tasks, stage->n_merged + stage->window) &&
            task_needs_group(*task) == for_group &&
            are_complete(self, stage_waits_for(design, (Stage)s))) {
            stage->next++;
            return true;
        }
    }
    return false;
}

bool progress_input(DesignProgress *self, Task task, Payload *input, Error *error) {
    const StageType *type = stage_types[task.stage];
    DesignState *state = self->state;
    *input = (Payload){0};
    if (task_combines(task))
        return combining_input(state, &self->stages[task.stage], task, input, error);
    TRY(!type->input || task_needs_group(task) ||
        type->input(state, task_spans(state->job, task), input, error));
    return stage_context_size(state->design, (Stage)task.stage) == 0 ||
           payload_append(input, &state->context, error);
}

/* Decides the fallbacks that waited for the stage, and frees the outputs that have served. */
static void complete_stage(DesignProgress *self, Stage stage) {
    DesignState *state = self->state;
    self->complete |= STAGE_BIT(stage);
    for (Stage s = 0; s < STAGE_COUNT; s++) {
        if (stage_types[s]->served && are_complete(self, stage_types[s]->served))
            payload_free(&state->merged[s]);
        if (!(self->undecided & STAGE_BIT(s)) ||
            !are_complete(self, stage_waits_for(state->design, s)))
            continue;
        self->undecided &= ~STAGE_BIT(s);
        if (stage_types[s]->is_needed(state)) {
            self->work->total += state->design->stages[s].seconds;
        } else {
            self->stages[s].n_tasks = 0;
            self->complete |= STAGE_BIT(s);
        }
    }
}

static bool merge(DesignProgress *self, Task task, Payload *output, Error *error) {
    StageProgress *stage = &self->stages[task.stage];
    TRY(stage_types[task.stage]->merge(self->state, task_spans(self->state->job, task), output,
                                       error));
    payload_free(output);
    stage->combining = false;
    stage->n_merged += task_combines(task) ? -task.index : 1;
    if (stage->n_merged == stage->n_tasks)
        complete_stage(self, (Stage)task.stage);
    return true;
}

bool progress_accept(DesignProgress *self, Task task, Payload *output, Error *error) {
    const StageType *type = stage_types[task.stage];
    StageProgress *stage = &self->stages[task.stage];
    self->work->done += task_seconds(self->state->job, task);
    if (!task_combines(task))
        stage->received[task.index] = true;
    if (!type->ordered || task_combines(task))
        return merge(self, task, output, error);

    payload_move(&stage->waiting[task.index], output);
    const int64_t end = type->combine ? 1 : stage->n_tasks;
    for (task.index = stage->n_merged; task.index < end && stage->received[task.index];
         task.index++)
        TRY(merge(self, task, &stage->waiting[task.index], error));
    return true;
}

bool progress_restore(DesignProgress *self, Task task, Payload *output, int64_t *n_used,
                      Error *error) {
    StageProgress *stage = &self->stages[task.stage];
    /* An output may be saved ahead of those, saved late, that it came from. */
    const StageSet due =
        stage_waits_for(self->state->design, (Stage)task.stage) & ~stages_saved_late();
    if (!are_complete(self, due) || task.index >= stage->n_tasks || stage->received[task.index])
        return true;
    *n_used = 1;
    TRY(progress_accept(self, task, output, error));
    /* Nothing else computes yet, and later records wait for this. */
    for (Payload input; next_combining(stage, &task);)
        TRY(progress_input(self, task, &input, error) &&
            task_run(self->state->job, task, &input, output, error) &&
            progress_accept(self, task, output, error));
    return true;
}

bool progress_is_complete(const DesignProgress *self) {
    return are_complete(self, ALL_STAGES);
}

bool progress_yield_to_digest(DesignProgress *self, int64_t *n_used) {
    const Design *design = self->state->design;
    const StageProgress *refit = &self->stages[STAGE_REFIT];
    TRY(refit->n_tasks > 0 && are_complete(self, ALL_STAGES & ~stages_saved_late()));
    for (int i = 0; i < design->n_models; i++)
        payload_free(&self->state->models[i].merged[STAGE_REFIT]);
    *n_used = refit->n_tasks - refit->n_merged;
    self->work->done +=
        design->stages[STAGE_REFIT].seconds * (double)*n_used / (double)refit->n_tasks;
    self->complete = ALL_STAGES;
    return true;
}
