/* Rank 0 hands tasks to ranks as they come free, itself included. If it fails, tasks and letters
 * remain under way, so no rank may then close its EventLoop. */
#pragma once

#include "cluster/event_loop.h"
#include "study/study.h"

/* How the caller follows the work. Returning false from either ends it. */
typedef struct Observer {
    /* Before the study takes the output. */
    bool (*task_done)(struct Observer *self, Task task, const Payload *output, Error *error);
    /* After every letter, and every few milliseconds, while tasks remain. */
    bool (*tick)(struct Observer *self, Error *error);
} Observer;

typedef struct {
    double computing, waiting; /* seconds, as means over the ranks */
    double imbalance;          /* the busiest rank's computing time over the mean, less 1 */
} Load;

/* Rank 0: returns when the study is done, or at the first failure on any rank. The observer
 * may be NULL. */
bool scheduler_lead(EventLoop *loop, const Job *job, Study *study, Observer *observer, Load *load,
                    Error *error);

/* Rank 0, after scheduler_lead. Save first: a dead rank can make this hang or abort. */
void scheduler_dismiss(EventLoop *loop);

/* Every other rank: returns when dismissed. Its failures and signals go to rank 0. */
void scheduler_work(EventLoop *loop);
