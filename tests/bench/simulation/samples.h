/* What tasks cost and give. The first of each kind is really run and timed, and stands for the
 * rest. A kind is a stage of a design, with some of its models. Designs of one shape, which differ
 * only in the columns that they read, count as one. */
#pragma once

#include "stage/task.h"

/* Real CPU seconds of this thread, which other processes on the machine do not lengthen. */
double thread_seconds(void);

/* Makes an output of the right size, and frees the input. */
bool sample_task(const Job *job, Task task, Payload *input, Payload *output, double *seconds,
                 Error *error);
