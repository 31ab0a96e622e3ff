/* A design has two rounds: its own stages, and those that wait for the ranking. First rounds are
 * opened costliest first, and few at a time, so rank 0 holds the intermediate results of few. The
 * ranking needs only the fits to the full data, so those go first, and second rounds then run
 * beside the replicates. */
#include "study/study.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "study/backlog.h"
#include "study/matrices.h"
#include "study/progress.h"
#include "study/ranking.h"
#include "study/upgrade.h"

/* Rounds are numbered by urgency: design d's second is d, and its first is n_designs + d. */
struct Study {
    const Job *job;
    DesignState *states;      /* [round] */
    DesignState *designs;     /* those of the first rounds */
    DesignProgress *progress; /* [round] */
    int *open;                /* the open rounds, in order */
    int n_open, first_unopened, n_fitted;
    int64_t open_bytes;
    WorkDone work;
    Ranking ranking;
    Matrices matrices;
    Backlog backlog;
    Pool pool;
};

static bool is_ranked(const Study *self) {
    return self->n_fitted == self->job->plan.n_designs;
}

static bool is_second(const Study *self, int round) {
    return round < self->job->plan.n_designs;
}

static int round_of(const Study *self, Task task) {
    const bool second = task.stage != STAGE_OF_DIGEST && stage_types[task.stage]->after_ranking;
    return self->job->plan.design_of[task.lead] + (second ? 0 : self->job->plan.n_designs);
}

static int64_t held_bytes(const Study *self, int round) {
    return is_second(self, round) ? 0 : self->states[round].design->held_bytes;
}

static bool open_round(Study *self, int round) {
    TRY(progress_open(&self->progress[round], is_second(self, round)));
    int at = self->n_open++;
    for (; at > 0 && self->open[at - 1] > round; at--)
        self->open[at] = self->open[at - 1];
    self->open[at] = round;
    self->open_bytes += held_bytes(self, round);
    return true;
}

static void close_round(Study *self, int round) {
    progress_close(&self->progress[round]);
    int at = 0;
    while (self->open[at] != round)
        at++;
    memmove(self->open + at, self->open + at + 1, sizeof(int) * (--self->n_open - at));
    self->open_bytes -= held_bytes(self, round);
}

static bool ensure_open(Study *self, int round, Error *error) {
    return self->progress[round].phase != UNOPENED || open_round(self, round) ||
           succeeded(MARLIK_NO_MEMORY, error);
}

bool study_create(const Job *job, Study **study, Error *error) {
    Study *self = *study = calloc(1, sizeof(Study));
    if (!self)
        return succeeded(MARLIK_NO_MEMORY, error);
    const int n_designs = job->plan.n_designs, n_rounds = 2 * n_designs;
    self->job = job;
    self->work.total = job->plan.seconds;
    self->first_unopened = n_designs;
    self->states = POOL_NEW(&self->pool, DesignState, n_rounds);
    self->progress = POOL_NEW(&self->pool, DesignProgress, n_rounds);
    self->open = POOL_NEW(&self->pool, int, n_rounds);
    self->backlog = backlog_new(&self->pool, job);
    TRY(succeeded(pool_status(&self->pool), error));
    self->designs = self->states + n_designs;
    self->matrices = matrices_new(self->designs, &self->ranking.results);
    for (int round = 0; round < n_rounds; round++) {
        const Design *design = &job->plan.designs[round % n_designs];
        self->states[round] = (DesignState){.job = job, .design = design};
        self->progress[round] = (DesignProgress){&self->states[round], .work = &self->work};
        if (round == n_designs || (round > n_designs && design->grouped))
            TRY(ensure_open(self, round, error));
    }
    return ranking_create(&self->ranking, job, error);
}

void study_free(Study *self) {
    if (!self)
        return;
    while (self->n_open > 0)
        close_round(self, self->open[self->n_open - 1]);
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
    const int end = 2 * self->job->plan.n_designs;
    while (self->first_unopened < end && self->progress[self->first_unopened].phase != UNOPENED)
        self->first_unopened++;
    return self->first_unopened < end ? self->first_unopened : -1;
}

/* The memory plan has room for a second round only beside first ones that are within their share.
 */
static bool may_run(const Study *self, int round) {
    return !is_second(self, round) || self->open_bytes <= self->job->plan.open_bytes;
}

static bool next_among(Study *self, StageSet stages, bool for_group, bool may_open, Task *task) {
    for (int i = 0; i < self->n_open; i++)
        if (may_run(self, self->open[i]) &&
            progress_next(&self->progress[self->open[i]], stages, for_group, task))
            return true;
    const int round = next_unopened(self);
    return may_open && !for_group && round >= 0 &&
           self->open_bytes + held_bytes(self, round) <= self->job->plan.open_bytes &&
           open_round(self, round) && progress_next(&self->progress[round], stages, false, task);
}

bool study_next(Study *self, bool for_group, Task *task) {
    const bool has_ranks_to_spare = self->n_open < self->job->plan.n_ranks;
    return (!is_ranked(self) &&
            next_among(self, STAGES_TO_FIT, for_group, has_ranks_to_spare, task)) ||
           next_among(self, ALL_STAGES, for_group, true, task);
}

static bool keeps_fit_output(const Design *design) {
    return design->model.type->distributes && !design->grouped;
}

/* It is with its first round until that closes, and may then be with the matrices. */
static const Payload *fit_output_of(const Study *self, int model) {
    const int d = self->job->plan.design_of[model];
    const DesignState *state = &self->designs[d];
    if (self->progress[self->job->plan.n_designs + d].phase != OPEN)
        return self->matrices.likeliest == model ? &self->matrices.likeliest_fit : NULL;
    int position = 0;
    while (state->design->models[position] != model)
        position++;
    return keeps_fit_output(state->design) ? &state->models[position].merged[STAGE_FIT] : NULL;
}

bool study_input(Study *self, Task task, Payload *input, Error *error) {
    const int round = round_of(self, task);
    if (is_second(self, round))
        self->states[round].best_output = fit_output_of(self, self->states[round].best_model);
    return progress_input(&self->progress[round], task, input, error);
}

static bool start_second_rounds(Study *self, Error *error) {
    const Results *results = &self->ranking.results;
    TRY(ranking_rank(&self->ranking, error));
    for (int d = 0; d < self->job->plan.n_designs; d++) {
        DesignState *state = &self->states[d];
        state->factor = self->designs[d].factor;
        state->context = self->designs[d].context;
        state->kept = results->kept;
        state->best_model = results->best_model;
        state->best_fit = &results->fits[results->best_model];
        state->best_weights = results->weights[results->best_model];
        for (Stage s = 0; s < STAGE_COUNT; s++)
            if (progress_tasks_due(&self->progress[d], true, s) > 0) {
                self->work.total += state->design->stages[s].seconds;
                TRY(ensure_open(self, d, error));
            }
    }
    return true;
}

static bool collect_if_fitted(Study *self, int round, Error *error) {
    DesignProgress *progress = &self->progress[round];
    if (is_second(self, round) || progress->is_fitted ||
        !(progress->complete & STAGE_BIT(STAGE_FIT)))
        return true;
    progress->is_fitted = true;
    for (int i = 0; i < progress->state->design->n_models; i++)
        TRY(ranking_collect_fit(&self->ranking, progress->state, i, error));
    self->n_fitted++;
    return !is_ranked(self) || start_second_rounds(self, error);
}

static bool finish_if_complete(Study *self, int round, Error *error) {
    TRY(collect_if_fitted(self, round, error));
    if (!progress_is_complete(&self->progress[round]))
        return true;
    const DesignState *state = &self->states[round];
    const bool second = is_second(self, round);
    for (int i = 0; i < state->design->n_models; i++) {
        TRY((second ? ranking_examine : ranking_collect_scores)(&self->ranking, state, i, error));
        if (!second && keeps_fit_output(state->design))
            matrices_offer(&self->matrices, state->design->models[i],
                           &state->models[i].merged[STAGE_FIT]);
    }
    if (!second)
        backlog_digest(&self->backlog, round - self->job->plan.n_designs);
    close_round(self, round);
    /* One round is always open, whatever its size, so that the job cannot stall. */
    return self->n_open > 0 || next_unopened(self) < 0 ||
           ensure_open(self, next_unopened(self), error);
}

bool study_accept(Study *self, Task task, Payload *output, Error *error) {
    const int round = round_of(self, task);
    if (output->count != task_output_size(self->job, task))
        return FAILED(error,
                      "internal error: a task of model %s gave %" PRId64 " values, not %" PRId64,
                      self->job->grid.models[task.lead].label, output->count,
                      task_output_size(self->job, task));
    TRY(progress_accept(&self->progress[round], task, output, error));
    if (task_is_saved_late(task))
        backlog_add(&self->backlog, task);
    return finish_if_complete(self, round, error);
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

static bool restore(Study *self, Task task, int layout, Payload *output, int64_t *n_used,
                    Error *error) {
    const int round = round_of(self, task);
    DesignProgress *progress = &self->progress[round];
    TRY(is_second(self, round) || ensure_open(self, round, error));
    if (progress->phase != OPEN)
        return true;
    upgrade_output(progress->state, task, layout, output);
    if (task.stage != STAGE_OF_DIGEST)
        TRY(progress_restore(progress, task, output, n_used, error));
    else if (progress_yield_to_digest(progress, n_used))
        TRY(ranking_read_digest(&self->ranking, progress->state->design, output, error));
    return finish_if_complete(self, round, error);
}

bool study_restore(Study *self, Task task, int layout, Payload *output, int64_t *n_used,
                   Error *error) {
    *n_used = 0;
    const bool ok = !is_in_plan(self->job, task, output->count) ||
                    restore(self, task, layout, output, n_used, error);
    payload_free(output);
    return ok;
}

bool study_is_done(const Study *self) {
    return self->n_open == 0;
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
