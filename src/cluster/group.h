/* Models too wide for one rank, on a ScaLAPACK process grid. */
#pragma once

#include "stage/task.h"
#include "study/results.h"

typedef struct Group Group;

/* Collective over all ranks. *group is NULL on a rank in no group, and on every rank if the plan
 * has none. */
bool group_create(const Job *job, Group **group, Error *error);
void group_free(Group *group);

/* Runs a task that needs a group. Collective over the group, on communicators of its own. Its
 * first rank gets the output and the others {0}; if one fails, all do. */
bool group_run(Group *group, Task task, Payload *output, Error *error);

/* While the results are written, group 0 recomputes the posteriors of kept, grouped models. Rank 0
 * reads them from group_matrices, which passes other models on to `ungrouped`, and then calls
 * group_release, also after a failure. Every other rank calls group_serve, which returns at once
 * outside group 0. All three accept a NULL group. */
MatrixSource *group_matrices(Group *group, const Results *results, MatrixSource *ungrouped);
void group_release(Group *group);
bool group_serve(Group *group, Error *error);
