#include "cli/supervisor.h"

#include <math.h>

#include "base/clock.h"
#include "cluster/signals.h"

/* Work of fewer seconds is not worth a file, unless something fails. */
#define NEGLIGIBLE_SECONDS 1.0

static bool record(void *context, Task task, const Payload *output, Error *error) {
    Supervisor *self = context;
    return destination_record(self->destination, self->job, task, output, error);
}

/* Flushes first, since a kill may come before a long backlog is written. */
static bool save(Supervisor *self, Error *error) {
    return checkpoint_flush(self->destination->checkpoint, error) &&
           study_save_backlog(self->study, 0, record, self, error) &&
           checkpoint_save(self->destination->checkpoint, error);
}

static bool task_done(Observer *observer, Task task, const Payload *output, Error *error) {
    Supervisor *self = (Supervisor *)observer;
    const double start = clock_now();
    TRY(task_is_saved_late(task) || record(self, task, output, error));
    self->saving += clock_now() - start;
    self->n_done++;
    return true;
}

/* USR1 and the time limit wait for one task to end, so that every requeued run makes progress. */
bool supervisor_check_stop(Supervisor *self, Error *error) {
    const int number = signals_received();
    if (!number && clock_now() < self->deadline)
        return true;
    const char *cause = number ? signals_name(number) : "the time limit";
    const bool is_writing = study_is_done(self->study);
    if (self->n_done > 0 || signals_is_urgent(number)) {
        if (is_writing)
            error_set(error, EXIT_STOPPED, "stopped by %s while writing the results", cause);
        else if (self->job->config.component > 0)
            error_set(error, EXIT_STOPPED, "stopped by %s with %d%% of component %d done", cause,
                      (int)(100 * study_progress(self->study)), self->job->config.component);
        else
            error_set(error, EXIT_STOPPED, "stopped by %s with %d%% done", cause,
                      (int)(100 * study_progress(self->study)));
        return false;
    }
    if (!self->stop_is_pending && !is_writing)
        progress_say(self->progress, "Stopping for %s as soon as one task has ended.", cause);
    self->stop_is_pending = true;
    return true;
}

static bool tick(Observer *observer, Error *error) {
    Supervisor *self = (Supervisor *)observer;
    const double now = clock_now();
    TRY(supervisor_check_stop(self, error));
    TRY(study_save_backlog(self->study, MAX_BACKLOG_BYTES, record, self, error));
    if (now - self->last_save >= self->job->config.resources.checkpoint_every) {
        TRY(save(self, error));
        self->last_save = clock_now();
    }
    self->saving += clock_now() - now;
    if (progress_is_due(self->progress))
        progress_report(self->progress, study_progress(self->study));
    return true;
}

Supervisor supervisor_create(const Job *job, Study *study, Destination *destination,
                             ProgressMeter *progress, double start) {
    const double limit = job->config.resources.time_limit;
    progress_begin(progress, study_progress(study));
    return (Supervisor){.observer = {task_done, tick},
                        .job = job,
                        .study = study,
                        .destination = destination,
                        .progress = progress,
                        .deadline = limit > 0 ? start + limit : INFINITY,
                        .last_save = clock_now()};
}

void supervisor_save_before_results(Supervisor *self) {
    const double start = clock_now();
    Error ignored; /* the disk may have room for the results, if not for the checkpoint */
    const bool others_follow = self->job->config.component > 0;
    if (start - self->last_save > NEGLIGIBLE_SECONDS || signals_received() || others_follow)
        (void)save(self, &ignored);
    self->saving += clock_now() - start;
}

void supervisor_salvage(Supervisor *self, Error *error) {
    const Error cause = *error;
    Error failure;
    if (cause.code == EXIT_BAD_INPUT) /* the same command would fail again */
        return;
    if (save(self, &failure) && checkpoint_sync(self->destination->checkpoint, &failure))
        error_set(error, cause.code, "%s; run the same command to resume", cause.message);
    else if (cause.code == EXIT_STOPPED)
        error_set(error, failure.code, "%s, but %s", cause.message, failure.message);
}
