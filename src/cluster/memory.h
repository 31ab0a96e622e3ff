/* How much memory a rank may use. */
#pragma once

#include "base/error.h"
#include "study/config.h"

typedef struct {
    int64_t bytes;
    const char *source; /* what sets the limit, for messages: a static string */
} MemoryLimit;

/* What the processes of this job may use on this node together: the least of SLURM's allocation,
 * the limits of the cgroup and its ancestors, and the node's memory. `root` is put before /proc and
 * /sys, and is "" outside tests. Needs no MPI. */
MemoryLimit memory_of_node(const char *root);

/* resources.memory, or for `auto` an equal share of this node. Needs no MPI. */
MemoryLimit memory_of_rank(const Resources *resources, int ranks_on_node);

/* Collective over all ranks: the least memory_of_rank of any of them. */
bool memory_agree(const Resources *resources, int64_t *bytes, Error *error);
