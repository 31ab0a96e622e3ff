/* The FIT and REFIT tasks of a grouped model. */
#pragma once

#include "cluster/scalapack/matrix.h"
#include "stage/task.h"

/* The ranks of a group as a grid, and as one row. */
typedef struct {
    Mesh grid, line;
} Meshes;

/* Collective. Every rank gets an output, which is whole only on the first. */
bool wide_task_run(const Meshes *meshes, const Job *job, Task task, Payload *payload, Error *error);
