/* The outputs of tasks that an earlier version saved. */
#pragma once

#include "stage/task.h"

/* Comes first, and gives an output of this layout the size that it has today. */
void upgrade_size(const Job *job, Task task, int layout, Payload *output);

/* Gives an output of this layout the meaning that it has in TASK_LAYOUT_VERSION. False if it has
 * none, and must be computed again. */
bool upgrade_output(const DesignState *state, Task task, int layout, Payload *output);
