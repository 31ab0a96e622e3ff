/* How much memory a rank may use. */
#pragma once

#include "base/error.h"
#include "plan/plan.h"

typedef struct {
    int64_t bytes;
    bool is_own;        /* it is on this process, and not on its node */
    const char *source; /* what sets the limit, for messages: a static string */
} MemoryLimit;

/* What the processes of this job may use on this node together: the least of SLURM's allocation,
 * the limits of the cgroup and its ancestors, and the node's memory. `root` is put before /proc and
 * /sys, and is "" outside tests. Needs no MPI. */
MemoryLimit memory_of_node(const char *root);

/* What this process may still map under `ulimit -v` and `ulimit -d`. */
MemoryLimit memory_of_process(void);

/* resources.memory, or for `auto`: common + min((node - common) / ranks, process). Needs no MPI. */
MemoryLimit memory_of_rank(const Resources *resources, int ranks_on_node, int64_t common_bytes);

/* Whether transparent huge pages are always on, which makes untouched parts of arrays resident. */
bool memory_has_huge_pages(const char *root);

/* Collective over all ranks. Sets `memory` and `huge_pages` to the worst that any of them has. */
void memory_agree(const Job *job, Machine *machine);
