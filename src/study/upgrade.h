/* The outputs of tasks that an earlier version saved. */
#pragma once

#include "stage/task.h"

/* Gives an output of this layout the meaning that it has in TASK_LAYOUT_VERSION. False if it has
 * none, and must be computed again. */
bool upgrade_output(const DesignState *state, Task task, int layout, Payload *output);
