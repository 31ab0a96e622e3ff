/* Designs are opened costliest first, and only when the open ones have nothing ready, so rank 0
 * holds the intermediate results of few at a time. */
#include "study/study.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "study/backlog.h"
#include "study/matrices.h"
#include "study/progress.h"
#include "study/ranking.h"

struct Study {
    const Job *job;
    DesignState *designs;
    DesignProgress *progress;
    int *open; /* the open designs, costliest first */
    int n_open, n_closed, first_unopened;
    bool ranked; /* designs are opened a second time, for the stages that waited for that */
    int64_t open_bytes;
    WorkDone work;
    Ranking ranking;
    Matrices matrices;
    Backlog backlog;
    Pool pool;
};

static bool open_design(Study *self, int d) {
    TRY(progress_open(&self->progress[d], self->ranked));
    int at = self->n_open++;
    for (; at > 0 && self->open[at - 1] > d; at--)
        self->open[at] = self->open[at - 1];
    self->open[at] = d;
    self->open_bytes += self->designs[d].design->held_bytes;
    return true;
}

static void close_design(Study *self, int d) {
    progress_close(&self->progress[d]);
    int at = 0;
    while (self->open[at] != d)
        at++;
    memmove(self->open + at, self->open + at + 1, sizeof(int) * (--self->n_open - at));
    self->open_bytes -= self->designs[d].design->held_bytes;
    self->n_closed++;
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
    self->work.total = job->plan.seconds;
    self->designs = POOL_NEW(&self->pool, DesignState, n_designs);
    self->progress = POOL_NEW(&self->pool, DesignProgress, n_designs);
    self->open = POOL_NEW(&self->pool, int, n_designs);
    self->backlog = backlog_new(&self->pool, job);
    self->matrices = matrices_new(self->designs, &self->ranking.results);
    TRY(succeeded(pool_status(&self->pool), error));
    for (int d = 0; d < n_designs; d++) {
        self->designs[d] = (DesignState){.job = job, .design = &job->plan.designs[d]};
        self->progress[d] = (DesignProgress){&self->designs[d], .work = &self->work};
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

static int next_unopened(Study *self) {
    while (self->first_unopened < self->job->plan.n_designs &&
           self->progress[self->first_unopened].phase != UNOPENED)
        self->first_unopened++;
    return self->first_unopened < self->job->plan.n_designs ? self->first_unopened : -1;
}

bool study_next(Study *self, bool for_group, Task *task) {
    for (int i = 0; i < self->n_open; i++)
        if (progress_next(&self->progress[self->open[i]], for_group, task))
            return true;
    const Plan *plan = &self->job->plan;
    const int d = next_unopened(self);
    return !for_group && d >= 0 &&
           self->open_bytes + plan->designs[d].held_bytes <= plan->open_bytes &&
           open_design(self, d) && progress_next(&self->progress[d], false, task);
}

bool study_input(Study *self, Task task, Payload *input, Error *error) {
    return progress_input(&self->progress[self->job->plan.design_of[task.lead]], task, input,
                          error);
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
        self->designs[d].best_output =
            self->matrices.likeliest == best ? &self->matrices.likeliest_fit : NULL;
        for (Stage s = 0; s < STAGE_COUNT; s++)
            if (progress_tasks_due(&self->progress[d], true, s) > 0) {
                self->n_closed -= self->progress[d].phase == CLOSED;
                self->progress[d].phase = UNOPENED;
                self->work.total += self->designs[d].design->stages[s].seconds;
            }
    }
    return true;
}

static bool finish_if_complete(Study *self, int d, Error *error) {
    if (!progress_is_complete(&self->progress[d]))
        return true;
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

bool study_accept(Study *self, Task task, Payload *output, Error *error) {
    const int d = self->job->plan.design_of[task.lead];
    if (output->count != task_output_size(self->job, task))
        return FAILED(error,
                      "internal error: a task of model %s gave %" PRId64 " values, not %" PRId64,
                      self->job->grid.models[task.lead].label, output->count,
                      task_output_size(self->job, task));
    TRY(progress_accept(&self->progress[d], task, output, error));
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

static bool restore(Study *self, Task task, Payload *output, int64_t *n_used, Error *error) {
    const int d = self->job->plan.design_of[task.lead];
    DesignProgress *progress = &self->progress[d];
    TRY(ensure_open(self, d, error));
    if (progress->phase != OPEN)
        return true;
    if (task.stage != STAGE_OF_DIGEST)
        TRY(progress_restore(progress, task, output, n_used, error));
    else if (progress_yield_to_digest(progress, n_used))
        TRY(ranking_read_digest(&self->ranking, self->designs[d].design, output, error));
    return finish_if_complete(self, d, error);
}

bool study_restore(Study *self, Task task, Payload *output, int64_t *n_used, Error *error) {
    *n_used = 0;
    const bool ok =
        !is_in_plan(self->job, task, output->count) || restore(self, task, output, n_used, error);
    payload_free(output);
    return ok;
}

bool study_is_done(const Study *self) {
    return self->n_closed == self->job->plan.n_designs;
}

double study_progress(const Study *self) {
    return study_is_done(self) ? 1 : MIN(self->work.done / self->work.total, 1);
}

bool study_finish(Study *self, const Results **results, Error *error) {
    *results = &self->ranking.results;
    return ranking_finish(&self->ranking, self->designs, error);
}

MatrixSource *study_matrices(Study *self) {
    return &self->matrices.source;
}
