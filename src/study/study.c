/* Designs are opened costliest first, and only when the open ones have nothing ready, so rank 0
 * holds the intermediate results of few at a time. */
#include "study/study.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "plan/plan.h"
#include "study/backlog.h"
#include "study/matrices.h"
#include "study/ranking.h"

typedef struct {
    int64_t n_tasks, window;
    int64_t next;     /* the first task not yet handed out or restored */
    int64_t n_merged; /* in an ordered stage these are the first ones */
    bool combining;   /* a task is out with the next outputs */
    bool *received;   /* [n_tasks] */
    Payload *waiting; /* [n_tasks] outputs ahead of their turn */
} StageProgress;

typedef enum { UNOPENED, OPEN, CLOSED } DesignPhase;

typedef struct {
    DesignPhase phase;
    StageProgress stages[STAGE_COUNT];
    StageSet complete;
    StageSet undecided; /* fallbacks that may yet prove needless */
    Pool pool;          /* while it is open */
} DesignProgress;

struct Study {
    const Job *job;
    DesignState *designs;
    DesignProgress *progress;
    int *open; /* the open designs, costliest first */
    int n_open, n_closed, first_unopened;
    bool ranked; /* designs are opened a second time, for the stages that waited for that */
    int64_t open_bytes;
    double seconds_done, seconds_planned;
    Ranking ranking;
    Matrices matrices;
    Backlog backlog;
    Pool pool;
};

enum { ALL_STAGES = STAGE_BIT(STAGE_COUNT) - 1 };

static bool are_complete(const DesignProgress *progress, StageSet stages) {
    return (progress->complete & stages) == stages;
}

static StageSet stages_saved_late(void) {
    StageSet stages = 0;
    for (int s = 0; s < STAGE_COUNT; s++)
        stages |= stage_types[s]->remake ? STAGE_BIT(s) : 0;
    return stages;
}

static int64_t tasks_due(const Study *self, int d, Stage stage) {
    const StageType *type = stage_types[stage];
    const int64_t n_tasks = self->job->plan.designs[d].stages[stage].n_tasks;
    const bool due = n_tasks > 0 && type->after_ranking == self->ranked &&
                     (!self->ranked || type->is_needed(&self->designs[d]));
    return due ? n_tasks : 0;
}

static bool open_design(Study *self, int d) {
    const Design *design = &self->job->plan.designs[d];
    DesignProgress *progress = &self->progress[d];
    *progress = (DesignProgress){0};
    for (int s = 0; s < STAGE_COUNT; s++) {
        const int64_t n = tasks_due(self, d, (Stage)s);
        progress->complete |= n == 0 ? STAGE_BIT(s) : 0;
        progress->undecided |=
            n > 0 && design->stages[s].fallback && !self->ranked ? STAGE_BIT(s) : 0;
        if (n > 0)
            progress->stages[s] = (StageProgress){
                .n_tasks = n,
                .window = stage_window(self->job, design, (Stage)s),
                .received = POOL_NEW(&progress->pool, bool, n),
                .waiting = POOL_NEW(&progress->pool, Payload, n),
            };
    }
    self->designs[d].models = POOL_NEW(&progress->pool, ModelState, design->n_models);
    if (progress->pool.exhausted) {
        pool_release(&progress->pool);
        return false;
    }
    int at = self->n_open++;
    for (; at > 0 && self->open[at - 1] > d; at--)
        self->open[at] = self->open[at - 1];
    self->open[at] = d;
    self->open_bytes += design->held_bytes;
    progress->phase = OPEN;
    return true;
}

/* Frees all but the factor and the context, which the posteriors need. */
static void close_design(Study *self, int d) {
    DesignState *state = &self->designs[d];
    DesignProgress *progress = &self->progress[d];
    for (int s = 0; s < STAGE_COUNT; s++) {
        for (int64_t i = 0; i < progress->stages[s].n_tasks; i++)
            payload_free(&progress->stages[s].waiting[i]);
        for (int i = 0; i < state->design->n_models; i++)
            payload_free(&state->models[i].merged[s]);
        payload_free(&state->merged[s]);
    }
    pool_release(&progress->pool);
    int at = 0;
    while (self->open[at] != d)
        at++;
    memmove(self->open + at, self->open + at + 1, sizeof(int) * (--self->n_open - at));
    self->open_bytes -= state->design->held_bytes;
    self->n_closed++;
    progress->phase = CLOSED;
}

static bool ensure_open(Study *self, int d, Error *error) {
    return self->progress[d].phase != UNOPENED || open_design(self, d) ||
           succeeded(MARLIK_NO_MEMORY, error);
}

bool study_create(const Job *job, Study **study, Error *error) {
    Study *self = *study = calloc(1, sizeof(Study));
    if (!self)
        return succeeded(MARLIK_NO_MEMORY, error);
    const int n_designs = job->plan.n_designs;
    self->job = job;
    self->seconds_planned = job->plan.seconds;
    self->designs = POOL_NEW(&self->pool, DesignState, n_designs);
    self->progress = POOL_NEW(&self->pool, DesignProgress, n_designs);
    self->open = POOL_NEW(&self->pool, int, n_designs);
    self->backlog = backlog_new(&self->pool, job);
    self->matrices = matrices_new(self->designs, &self->ranking.results);
    TRY(succeeded(pool_status(&self->pool), error));
    for (int d = 0; d < n_designs; d++) {
        self->designs[d] = (DesignState){.job = job, .design = &job->plan.designs[d]};
        if (d == 0 || job->plan.designs[d].grouped)
            TRY(ensure_open(self, d, error));
    }
    return ranking_create(&self->ranking, job, error);
}

void study_free(Study *self) {
    if (!self)
        return;
    while (self->n_open > 0)
        close_design(self, self->open[self->n_open - 1]);
    for (int d = 0; self->designs && d < self->job->plan.n_designs; d++) {
        payload_free(&self->designs[d].factor);
        payload_free(&self->designs[d].context);
    }
    matrices_free(&self->matrices);
    pool_release(&self->ranking.pool);
    pool_release(&self->pool);
    free(self);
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

static bool next_of_design(Study *self, int d, bool for_group, Task *task) {
    const Design *design = &self->job->plan.designs[d];
    DesignProgress *progress = &self->progress[d];
    for (int s = 0; s < STAGE_COUNT; s++) {
        StageProgress *stage = &progress->stages[s];
        while (stage->next < stage->n_tasks && stage->received[stage->next])
            stage->next++;
        *task = (Task){design->lead, design->grouped, (int16_t)s, 0};
        if (!for_group && next_combining(stage, task))
            return true;
        task->index = stage->next;
        if (stage->next < MIN(stage->n_tasks, stage->n_merged + stage->window) &&
            task_needs_group(*task) == for_group &&
            are_complete(progress, stage_waits_for(design, (Stage)s))) {
            stage->next++;
            return true;
        }
    }
    return false;
}

static int next_unopened(Study *self) {
    while (self->first_unopened < self->job->plan.n_designs &&
           self->progress[self->first_unopened].phase != UNOPENED)
        self->first_unopened++;
    return self->first_unopened < self->job->plan.n_designs ? self->first_unopened : -1;
}

bool study_next(Study *self, bool for_group, Task *task) {
    for (int i = 0; i < self->n_open; i++)
        if (next_of_design(self, self->open[i], for_group, task))
            return true;
    const Plan *plan = &self->job->plan;
    const int d = next_unopened(self);
    return !for_group && d >= 0 &&
           self->open_bytes + plan->designs[d].held_bytes <= plan->open_bytes &&
           open_design(self, d) && next_of_design(self, d, false, task);
}

bool study_input(Study *self, Task task, Payload *input, Error *error) {
    const StageType *type = stage_types[task.stage];
    const int d = self->job->plan.design_of[task.lead];
    *input = (Payload){0};
    if (task_combines(task))
        return combining_input(&self->designs[d], &self->progress[d].stages[task.stage], task,
                               input, error);
    const DesignState *state = &self->designs[d];
    TRY(!type->input || task_needs_group(task) ||
        type->input(state, task_spans(self->job, task), input, error));
    return stage_context_size(self->job, state->design, (Stage)task.stage) == 0 ||
           payload_append(input, &state->context, error);
}

static bool start_second_round(Study *self, Error *error) {
    TRY(ranking_rank(&self->ranking, error));
    self->ranked = true;
    self->first_unopened = 0;
    for (int d = 0; d < self->job->plan.n_designs; d++) {
        self->designs[d].kept = self->ranking.results.kept;
        const int best = self->designs[d].best_model = self->ranking.results.best_model;
        self->designs[d].best_fit = &self->ranking.results.fits[best];
        self->designs[d].best_weights = self->ranking.results.weights[best];
        for (Stage s = 0; s < STAGE_COUNT; s++)
            if (tasks_due(self, d, s) > 0) {
                self->n_closed -= self->progress[d].phase == CLOSED;
                self->progress[d].phase = UNOPENED;
                self->seconds_planned += self->designs[d].design->stages[s].seconds;
            }
    }
    return true;
}

static bool finish_design(Study *self, int d, Error *error) {
    const DesignState *state = &self->designs[d];
    for (int i = 0; i < state->design->n_models; i++) {
        TRY((self->ranked ? ranking_examine : ranking_collect)(&self->ranking, state, i, error));
        if (!self->ranked && state->design->kind == DESIGN_PLAIN && !state->design->grouped)
            matrices_offer(&self->matrices, state->design->models[i],
                           &state->models[i].merged[STAGE_FIT]);
    }
    backlog_digest(&self->backlog, d);
    close_design(self, d);
    if (!self->ranked && self->n_closed == self->job->plan.n_designs)
        TRY(start_second_round(self, error));
    /* One design is always open, whatever its size, so that the job cannot stall. */
    return self->n_open > 0 || next_unopened(self) < 0 ||
           ensure_open(self, next_unopened(self), error);
}

/* What follows from a stage's end: fallbacks are decided, and outputs that have served are freed.
 */
static void complete_stage(Study *self, int d, Stage stage) {
    DesignState *state = &self->designs[d];
    DesignProgress *progress = &self->progress[d];
    progress->complete |= STAGE_BIT(stage);
    for (Stage s = 0; s < STAGE_COUNT; s++) {
        if (stage_types[s]->served && are_complete(progress, stage_types[s]->served))
            payload_free(&state->merged[s]);
        if (!(progress->undecided & STAGE_BIT(s)) ||
            !are_complete(progress, stage_waits_for(state->design, s)))
            continue;
        progress->undecided &= ~STAGE_BIT(s);
        if (stage_types[s]->is_needed(state)) {
            self->seconds_planned += state->design->stages[s].seconds;
        } else {
            progress->stages[s].n_tasks = 0;
            progress->complete |= STAGE_BIT(s);
        }
    }
}

static bool merge(Study *self, int d, Task task, Payload *output, Error *error) {
    StageProgress *stage = &self->progress[d].stages[task.stage];
    TRY(stage_types[task.stage]->merge(&self->designs[d], task_spans(self->job, task), output,
                                       error));
    payload_free(output);
    stage->combining = false;
    stage->n_merged += task_combines(task) ? -task.index : 1;
    if (stage->n_merged == stage->n_tasks)
        complete_stage(self, d, (Stage)task.stage);
    return true;
}

static bool take_output(Study *self, int d, Task task, Payload *output, Error *error) {
    const StageType *type = stage_types[task.stage];
    StageProgress *stage = &self->progress[d].stages[task.stage];
    self->seconds_done += task_seconds(self->job, task);
    if (!task_combines(task))
        stage->received[task.index] = true;
    if (!type->ordered || task_combines(task))
        return merge(self, d, task, output, error);

    payload_move(&stage->waiting[task.index], output);
    const int64_t end = type->combine ? 1 : stage->n_tasks;
    for (task.index = stage->n_merged; task.index < end && stage->received[task.index];
         task.index++)
        TRY(merge(self, d, task, &stage->waiting[task.index], error));
    return true;
}

static bool finish_if_complete(Study *self, int d, Error *error) {
    return !are_complete(&self->progress[d], ALL_STAGES) || finish_design(self, d, error);
}

bool study_accept(Study *self, Task task, Payload *output, Error *error) {
    const int d = self->job->plan.design_of[task.lead];
    if (output->count != task_output_size(self->job, task))
        return FAILED(error,
                      "internal error: a task of model %s gave %" PRId64 " values, not %" PRId64,
                      self->job->grid.models[task.lead].label, output->count,
                      task_output_size(self->job, task));
    TRY(take_output(self, d, task, output, error));
    if (task_is_saved_late(task))
        backlog_add(&self->backlog, task);
    return finish_if_complete(self, d, error);
}

bool study_save_backlog(Study *self, int64_t bytes, SaveOutput *save, void *context, Error *error) {
    for (Task task; backlog_due(&self->backlog, bytes, &task);) {
        const DesignState *state = &self->designs[self->job->plan.design_of[task.lead]];
        Payload output;
        if (task.stage == STAGE_OF_DIGEST) {
            TRY(ranking_make_digest(&self->ranking, state->design, &output, error));
        } else {
            TRY(payload_create(&output, task_output_size(self->job, task), error));
            stage_types[task.stage]->remake(state, task_spans(self->job, task), output.values);
        }
        const bool saved = save(context, task, &output, error);
        payload_free(&output);
        TRY(saved);
        backlog_drop(&self->backlog, task);
    }
    return true;
}

static bool is_in_plan(const Job *job, Task task, int64_t n_values) {
    if (task.lead < 0 || task.lead >= job->grid.n_models)
        return false;
    const Design *design = job_design(job, task.lead);
    if (design->lead != task.lead || design->grouped != task.grouped)
        return false;
    if (task.stage == STAGE_OF_DIGEST)
        return design->stages[STAGE_REFIT].n_tasks > 0 && n_values == digest_size(job, design);
    return task.stage >= 0 && task.stage < STAGE_COUNT && task.index >= 0 &&
           task.index < design->stages[task.stage].n_tasks &&
           n_values == task_output_size(job, task);
}

static bool restore_digest(Study *self, int d, const Payload *digest, int64_t *n_used,
                           Error *error) {
    const DesignState *state = &self->designs[d];
    DesignProgress *progress = &self->progress[d];
    if (self->ranked || !are_complete(progress, ALL_STAGES & ~stages_saved_late()))
        return true;
    TRY(ranking_read_digest(&self->ranking, state->design, digest, error));
    for (int i = 0; i < state->design->n_models; i++)
        payload_free(&state->models[i].merged[STAGE_REFIT]);
    const StageProgress *refit = &progress->stages[STAGE_REFIT];
    *n_used = refit->n_tasks - refit->n_merged;
    self->seconds_done +=
        state->design->stages[STAGE_REFIT].seconds * (double)*n_used / (double)refit->n_tasks;
    return finish_design(self, d, error);
}

static bool restore_task(Study *self, int d, Task task, Payload *output, int64_t *n_used,
                         Error *error) {
    DesignProgress *progress = &self->progress[d];
    StageProgress *stage = &progress->stages[task.stage];
    /* An output may be saved ahead of those, saved late, that it came from. */
    const StageSet due =
        stage_waits_for(self->designs[d].design, (Stage)task.stage) & ~stages_saved_late();
    if (!are_complete(progress, due) || task.index >= stage->n_tasks || stage->received[task.index])
        return true;
    *n_used = 1;
    TRY(take_output(self, d, task, output, error));
    /* Nothing else computes yet, and later records wait for this. */
    for (Payload input; next_combining(stage, &task);)
        TRY(study_input(self, task, &input, error) &&
            task_run(self->job, task, &input, output, error) &&
            take_output(self, d, task, output, error));
    return finish_if_complete(self, d, error);
}

bool study_restore(Study *self, Task task, Payload *output, int64_t *n_used, Error *error) {
    *n_used = 0;
    bool ok = true;
    if (is_in_plan(self->job, task, output->count)) {
        const int d = self->job->plan.design_of[task.lead];
        ok = ensure_open(self, d, error);
        if (ok && self->progress[d].phase == OPEN)
            ok = task.stage == STAGE_OF_DIGEST ? restore_digest(self, d, output, n_used, error)
                                               : restore_task(self, d, task, output, n_used, error);
    }
    payload_free(output);
    return ok;
}

bool study_is_done(const Study *self) {
    return self->n_closed == self->job->plan.n_designs;
}

double study_progress(const Study *self) {
    return study_is_done(self) ? 1 : MIN(self->seconds_done / self->seconds_planned, 1);
}

bool study_finish(Study *self, const Results **results, Error *error) {
    *results = &self->ranking.results;
    return ranking_finish(&self->ranking, self->designs, error);
}

MatrixSource *study_matrices(Study *self) {
    return &self->matrices.source;
}
