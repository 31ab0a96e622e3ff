/* Rank 0's duties while tasks run: saving them, showing progress, and deciding when to stop. */
#pragma once

#include "cli/progress.h"
#include "cluster/scheduler.h"
#include "io/checkpoint/destination.h"

typedef struct {
    Observer observer; /* first, so that its functions can find the rest */
    const Job *job;
    Study *study;
    Destination *destination;
    ProgressMeter *progress;
    double deadline;      /* the time limit, as a clock_now() */
    double last_save;     /* a clock_now() */
    double saving;        /* seconds spent on the checkpoint */
    int64_t n_done;       /* tasks of this run */
    bool stop_is_pending; /* a stop waits for the first task of this run to end */
} Supervisor;

/* `start` is when the run began. A stop reaches the scheduler's caller as EXIT_STOPPED. */
Supervisor supervisor_create(const Job *job, Study *study, Destination *destination,
                             ProgressMeter *progress, double start);

/* Fails with EXIT_STOPPED if the run should stop now. */
bool supervisor_check_stop(Supervisor *self, Error *error);

/* Before the final write: saves the tasks that would be slow to compute again after a kill. */
void supervisor_save_before_results(Supervisor *self);

/* After a stop or failure: saves every finished task, and completes the message. */
void supervisor_salvage(Supervisor *self, Error *error);
