/* Rank 0 hands out tasks as ranks come free, itself included, and the others work. Each rank brings
 * an open Desk. If the lead fails, tasks and letters are left under way, and no desk may be closed.
 */
#pragma once

#include "cluster/desk.h"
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

/* Rank 0: returns when the study is done, or at the first failure on any rank. */
bool scheduler_lead(Desk *desk, const Job *job, Study *study, Observer *observer, Load *load,
                    Error *error);

/* Rank 0, after scheduler_lead and whatever cannot wait for the other ranks. */
void scheduler_dismiss(Desk *desk);

/* Every other rank: returns when dismissed. Its failures and signals go to rank 0. */
void scheduler_work(Desk *desk);
