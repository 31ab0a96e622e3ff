/* All the ranks of a run, for code that does not see MPI. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct {
    int rank, n_ranks;
    bool threads_may_communicate; /* as ScaLAPACK groups need */
    char library[128];            /* the name and version of MPI */
} World;

/* Starts MPI, with or without a launcher. */
World world_start(void);
void world_finish(void);

/* Fails if a launcher of another MPI has started each task as a job of one rank. `rank` then
 * becomes the launcher's number for this task, so that only one of them reports it. */
bool world_check_launcher(World *world, Error *error);

/* Collective: whether `ok` on every rank. If not, all get the Error of the lowest that failed. */
bool world_agree(bool ok, Error *error);

/* Collective: from rank 0. */
void world_broadcast(void *bytes, int64_t length);
