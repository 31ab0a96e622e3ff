/* A job's designs, and the tasks of their stages. */
#pragma once

#include "stage/job.h"

/* Makes the designs, with models of at least this M grouped. It leaves the byte counts 0. */
void plan_designs(Job *job, int grouped_from);

/* Rough cost on one core, if no fallback is needed. */
double design_seconds(const Design *design);

/* A stage's outputs that may wait at rank 0 for an earlier one, counting tasks that still run. */
int64_t stage_window(const Job *job, const Design *design, Stage stage);
