/* The finished REFIT tasks that are not in the checkpoint yet.
 *
 * Their weights are most of a job's bytes, and are of no more use once their design is scored. So
 * they wait where rank 0 holds them anyway, and if the design finishes first, one small digest
 * takes their place. A digest does not wait: a resume holds its design open until it comes. */
#pragma once

#include "stage/task.h"

/* The `stage` of a digest, which stands for all REFIT tasks of a design that is fully scored. */
enum { STAGE_OF_DIGEST = -2 };

typedef struct {
    const Job *job;
    Task *tasks; /* from `first` to `end`, oldest first; some may be digested since */
    int64_t first, end;
    int64_t bytes;         /* of the tasks that wait */
    int64_t *design_bytes; /* [design] its part of that; 0 from its digest on */
    Task *digests;
    int n_digests;
} Backlog;

/* Check the pool. */
Backlog backlog_new(Pool *pool, const Job *job);

void backlog_add(Backlog *self, Task task);

/* Puts a digest in the place of the design's waiting tasks, if it has any. */
void backlog_digest(Backlog *self, int design);

/* A digest if there is one, or else the oldest task if more than max_bytes wait. */
bool backlog_due(Backlog *self, int64_t max_bytes, Task *task);

/* Removes what backlog_due has just given. */
void backlog_drop(Backlog *self, Task task);
