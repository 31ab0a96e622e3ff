/* Each design has a round of its own stages. Those are opened costliest first, and few at a time,
 * so rank 0 holds the intermediate results of few. The ranking needs only the fits to the full
 * data, so those go first. It then asks for models to be examined, in passes that run beside the
 * replicates: see ranking_plan_pass. */
#include "study/study.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "study/backlog.h"
#include "study/matrices.h"
#include "study/progress.h"
#include "study/ranking.h"
#include "study/upgrade.h"

/* Rounds are numbered by urgency: model m's examination is m, and design d's is n_models + d. */
struct Study {
    const Job *job;
    DesignState *states;      /* [round] */
    DesignState *designs;     /* those of the designs' rounds */
    DesignProgress *progress; /* [round] */
    int *open;                /* the open rounds, in order */
    int n_open, first_unopened, n_fitted;
    StageSet *asked;             /* [model] in this pass */
    int first_unexamined, n_due; /* examinations of this pass that are not complete */
    bool is_last_pass;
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

static bool is_examination(const Study *self, int round) {
    return round < self->job->grid.n_models;
}

static int design_round(const Study *self, int model) {
    return self->job->grid.n_models + self->job->plan.design_of[model];
}

static int round_of(const Study *self, Task task) {
    const bool examines = task.stage != STAGE_OF_DIGEST && stage_types[task.stage]->after_ranking;
    return examines ? task.lead : design_round(self, task.lead);
}

static int64_t round_bytes(const Study *self, int round) {
    return is_examination(self, round) ? 0 : self->states[round].design->held_bytes;
}

static bool open_round(Study *self, int round) {
    TRY(progress_open(&self->progress[round]));
    int at = self->n_open++;
    for (; at > 0 && self->open[at - 1] > round; at--)
        self->open[at] = self->open[at - 1];
    self->open[at] = round;
    self->open_bytes += round_bytes(self, round);
    return true;
}

static void close_round(Study *self, int round) {
    progress_close(&self->progress[round]);
    int at = 0;
    while (self->open[at] != round)
        at++;
    memmove(self->open + at, self->open + at + 1, sizeof(int) * (--self->n_open - at));
    self->open_bytes -= round_bytes(self, round);
}

static bool ensure_open(Study *self, int round, Error *error) {
    return self->progress[round].phase != UNOPENED || open_round(self, round) ||
           succeeded(MARLIK_NO_MEMORY, error);
}

bool study_create(const Job *job, Study **study, Error *error) {
    Study *self = *study = calloc(1, sizeof(Study));
    if (!self)
        return succeeded(MARLIK_NO_MEMORY, error);
    const int n_models = job->grid.n_models, n_rounds = n_models + job->plan.n_designs;
    self->job = job;
    self->work.total = job->plan.seconds;
    self->first_unopened = n_models;
    self->asked = POOL_NEW(&self->pool, StageSet, n_models);
    self->states = POOL_NEW(&self->pool, DesignState, n_rounds);
    self->progress = POOL_NEW(&self->pool, DesignProgress, n_rounds);
    self->open = POOL_NEW(&self->pool, int, n_rounds);
    self->backlog = backlog_new(&self->pool, job);
    TRY(succeeded(pool_status(&self->pool), error));
    self->designs = self->states + n_models;
    self->matrices = matrices_new(self->designs, &self->ranking.results);
    for (int round = n_models; round < n_rounds; round++) {
        const Design *design = &job->plan.designs[round - n_models];
        self->states[round] = (DesignState){job, design, .model = design->lead};
        self->progress[round] =
            (DesignProgress){&self->states[round], &self->work, .asked = stages_of_design()};
        if (round == n_models || design->grouped)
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
        payload_free(&self->designs[d].left_out);
    }
    matrices_free(&self->matrices);
    ranking_free(&self->ranking);
    pool_release(&self->pool);
    free(self);
}

static int next_unopened(Study *self) {
    const int end = self->job->grid.n_models + self->job->plan.n_designs;
    while (self->first_unopened < end && self->progress[self->first_unopened].phase != UNOPENED)
        self->first_unopened++;
    return self->first_unopened < end ? self->first_unopened : -1;
}

/* The memory plan has room for an examination only beside designs that are within their share. */
static bool may_examine(const Study *self) {
    return self->open_bytes <= self->job->plan.open_bytes;
}

static bool is_due(const Study *self, int model) {
    return self->asked[model] && self->progress[model].phase == UNOPENED;
}

/* The best model's goes first, as it has the most to do. -1 if all have begun. */
static int next_examination(Study *self) {
    const int n_models = self->job->grid.n_models, best = self->ranking.results.best_model;
    if (is_due(self, best))
        return best;
    while (self->first_unexamined < n_models && !is_due(self, self->first_unexamined))
        self->first_unexamined++;
    return self->first_unexamined < n_models ? self->first_unexamined : -1;
}

static bool next_in_open(Study *self, bool examinations, StageSet stages, bool for_group,
                         Task *task) {
    for (int i = 0; i < self->n_open; i++)
        if (is_examination(self, self->open[i]) == examinations &&
            progress_next(&self->progress[self->open[i]], stages, for_group, task))
            return true;
    return false;
}

static bool next_of_examination(Study *self, Task *task) {
    TRY(self->n_due > 0 && may_examine(self));
    if (next_in_open(self, true, ALL_STAGES, false, task))
        return true;
    const int model = next_examination(self);
    return model >= 0 && open_round(self, model) &&
           progress_next(&self->progress[model], ALL_STAGES, false, task);
}

static bool next_among(Study *self, StageSet stages, bool for_group, bool may_open, Task *task) {
    if (next_in_open(self, false, stages, for_group, task))
        return true;
    const int round = next_unopened(self);
    return may_open && !for_group && round >= 0 &&
           self->open_bytes + round_bytes(self, round) <= self->job->plan.open_bytes &&
           open_round(self, round) && progress_next(&self->progress[round], stages, false, task);
}

bool study_next(Study *self, bool for_group, Task *task) {
    const bool has_ranks_to_spare = self->n_open < self->job->plan.n_ranks;
    return (!is_ranked(self) &&
            next_among(self, STAGES_TO_FIT, for_group, has_ranks_to_spare, task)) ||
           (!for_group && next_of_examination(self, task)) ||
           next_among(self, ALL_STAGES, for_group, true, task);
}

static bool keeps_fit_output(const Design *design) {
    return design->model.type->distributes && !design->grouped;
}

/* It is with its design's round until that closes, and may then be with the matrices. */
static const Payload *fit_output_of(const Study *self, int model) {
    const DesignState *state = &self->states[design_round(self, model)];
    if (self->progress[design_round(self, model)].phase != OPEN)
        return self->matrices.likeliest == model ? &self->matrices.likeliest_fit : NULL;
    int position = 0;
    while (state->design->models[position] != model)
        position++;
    return keeps_fit_output(state->design) ? &state->models[position].merged[STAGE_FIT] : NULL;
}

bool study_input(Study *self, Task task, Payload *input, Error *error) {
    const int round = round_of(self, task);
    if (is_examination(self, round))
        self->states[round].fit_output = fit_output_of(self, round);
    return progress_input(&self->progress[round], task, input, error);
}

/* Leaves `asked` empty for a model that turns out to have no task. */
static void plan_examination(Study *self, int model) {
    Ranking *ranking = &self->ranking;
    const DesignState *design = &self->states[design_round(self, model)];
    DesignState *state = &self->states[model];
    DesignProgress *progress = &self->progress[model];
    *state = (DesignState){self->job,
                           design->design,
                           design->factor,
                           design->context,
                           design->left_out,
                           .model = model,
                           .fit = &ranking->results.fits[model],
                           .weights = ranking->results.weights[model],
                           .errors = &ranking->check.errors[model],
                           .baseline = &ranking->check.baseline};
    *progress = (DesignProgress){state, &self->work, .asked = self->asked[model]};
    self->asked[model] = 0;
    for (Stage s = 0; s < STAGE_COUNT; s++)
        if (progress_tasks_due(progress, s) > 0) {
            self->work.total += state->design->stages[s].seconds;
            self->asked[model] = progress->asked;
        }
    self->n_due += self->asked[model] != 0;
}

static void start_pass(Study *self) {
    while (self->n_due == 0 && !self->is_last_pass) {
        self->is_last_pass = ranking_plan_pass(&self->ranking, self->asked);
        self->first_unexamined = 0;
        for (int model = 0; model < self->job->grid.n_models; model++)
            if (self->asked[model])
                plan_examination(self, model);
    }
}

static bool collect_if_fitted(Study *self, int round, Error *error) {
    DesignProgress *progress = &self->progress[round];
    if (is_examination(self, round) || progress->is_fitted ||
        !(progress->complete & STAGE_BIT(STAGE_FIT)))
        return true;
    progress->is_fitted = true;
    for (int i = 0; i < progress->state->design->n_models; i++)
        TRY(ranking_collect_fit(&self->ranking, progress->state, i, error));
    self->n_fitted++;
    if (!is_ranked(self))
        return true;
    TRY(ranking_begin(&self->ranking, self->designs, error));
    start_pass(self);
    return true;
}

static bool finish_if_complete(Study *self, int round, Error *error) {
    TRY(collect_if_fitted(self, round, error));
    if (!progress_is_complete(&self->progress[round]))
        return true;
    DesignState *state = &self->states[round];
    if (is_examination(self, round)) {
        TRY(ranking_examine(&self->ranking, state, error));
        close_round(self, round);
        self->n_due--;
        start_pass(self);
    } else {
        for (int i = 0; i < state->design->n_models; i++) {
            TRY(ranking_collect_scores(&self->ranking, state, i, error));
            if (keeps_fit_output(state->design))
                matrices_offer(&self->matrices, state->design->models[i],
                               &state->models[i].merged[STAGE_FIT]);
        }
        backlog_digest(&self->backlog, round - self->job->grid.n_models);
        close_round(self, round);
    }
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

static bool is_in_plan(const Job *job, Task task) {
    if (task.lead < 0 || task.lead >= job->grid.n_models)
        return false;
    const Design *design = job_design(job, task.lead);
    const bool is_lead = design->lead == task.lead;
    if (design->grouped != task.grouped)
        return false;
    if (task.stage == STAGE_OF_DIGEST)
        return is_lead && design->stages[STAGE_REFIT].n_tasks > 0;
    return task.stage >= 0 && task.stage < STAGE_COUNT &&
           (is_lead || stage_types[task.stage]->after_ranking) && task.index >= 0 &&
           task.index < design->stages[task.stage].n_tasks;
}

static int64_t saved_size(const Job *job, Task task) {
    return task.stage == STAGE_OF_DIGEST ? digest_size(job, job_design(job, task.lead))
                                         : task_output_size(job, task);
}

static bool restore(Study *self, Task task, int layout, Payload *output, int64_t *n_used,
                    Error *error) {
    const int round = round_of(self, task);
    DesignProgress *progress = &self->progress[round];
    upgrade_size(self->job, task, layout, output);
    if (output->count != saved_size(self->job, task) ||
        (is_examination(self, round) && !self->asked[round]))
        return true;
    TRY(ensure_open(self, round, error));
    if (progress->phase != OPEN || !upgrade_output(progress->state, task, layout, output))
        return true;
    if (task.stage != STAGE_OF_DIGEST)
        TRY(progress_restore(progress, task, output, n_used, error));
    else if (progress_yield_to_digest(progress, n_used))
        TRY(ranking_read_digest(&self->ranking, progress->state->design, output, error));
    return finish_if_complete(self, round, error);
}

bool study_restore(Study *self, Task task, int layout, Payload *output, int64_t *n_used,
                   Error *error) {
    *n_used = 0;
    const bool ok =
        !is_in_plan(self->job, task) || restore(self, task, layout, output, n_used, error);
    payload_free(output);
    return ok;
}

bool study_is_done(const Study *self) {
    return self->n_open == 0 && self->n_due == 0;
}

double study_progress(const Study *self) {
    return study_is_done(self) ? 1 : MIN(self->work.done / self->work.total, 1);
}

bool study_finish(Study *self, const Results **results, Error *error) {
    *results = &self->ranking.results;
    return ranking_finish(&self->ranking, error);
}

MatrixSource *study_matrices(Study *self) {
    return &self->matrices.source;
}
