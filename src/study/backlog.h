/* The finished REFIT tasks that are not in the checkpoint yet, oldest first.
 *
 * Their weights are most of a job's bytes, and are of no more use once their design is scored. So
 * they wait where rank 0 holds them anyway, and if the design finishes first, one small digest
 * takes their place. */
#pragma once

#include "study/task.h"

/* The `stage` of a digest, which stands for all REFIT tasks of a design that is fully scored. */
enum { STAGE_OF_DIGEST = -2 };

typedef struct {
    const Job *job;
    Task *tasks;
    int64_t first, end;
    int64_t n_values;       /* of all that waits */
    int64_t *design_values; /* [design] its part of that */
    bool *is_digested;      /* [design] */
} Backlog;

/* Check the pool. */
Backlog backlog_new(Pool *pool, const Job *job);

void backlog_add(Backlog *self, Task task);

/* Puts a digest in the place of the design's waiting tasks, if it has any. */
void backlog_digest(Backlog *self, int design);

/* The oldest task or digest, of a backlog with n_values > 0. It stays until backlog_drop_first. */
Task backlog_first(Backlog *self);
void backlog_drop_first(Backlog *self);
