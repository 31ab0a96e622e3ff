/* The replicates of a ridge model with more functions than rows, from the rows' one Gram matrix. */
#pragma once

#include "stage/stage.h"

bool among_rows_suits(const Job *job, const Design *design);

/* Of one replicate; *fixed is what every task pays beside. */
double among_rows_seconds(const Job *job, const Design *design, double *fixed);
double among_rows_bytes(const Job *job, const Machine *machine, const Design *design);

/* Fits those of the task's replicates that it can fit accurately, and marks them as done. The
 * task's model and stream are open. */
bool among_rows_fit(TaskRun *run, Fit *fit, bool *done);
