/* Cuts a job into designs and tasks, and places them on the machine. */
#pragma once

#include "stage/job.h"

/* Fills job->plan. A job that cannot fit is bad input, and the message says what it needs. */
bool plan_create(Job *job, const Machine *machine, Error *error);
void plan_free(Plan *plan);

/* A hash of all that decides what the tasks are, and which ranks run them together. */
uint64_t plan_fingerprint(const Job *job);

/* Makes the designs again, with models of at least this M grouped. It is for place_models, and
 * leaves the byte counts 0. */
void plan_designs(Job *job, int grouped_from);

/* Rough cost on one core, if no fallback is needed. */
double design_seconds(const Design *design);

/* A stage's outputs that may wait at rank 0 for an earlier one, counting tasks that still run. */
int64_t stage_window(const Job *job, const Design *design, Stage stage);
