/* FIT's work on a tuned model. Both fill in the whole output, its Hyperparameters included. */
#pragma once

#include "stage/fit.h"

/* From the factor in the task's input. The root is that of the scaled functions. */
bool fit_shrunk(TaskRun *run, FitOutput *output);

/* Among the rows, which also gives the leave-one-out errors. */
bool fit_among_rows(TaskRun *run, FitOutput *output);
