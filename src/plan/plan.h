/* Cuts a job into designs and tasks, and places them on the machine. */
#pragma once

#include "stage/job.h"

/* Fills job->plan. A job that cannot fit is bad input, and the message says what it needs. */
bool plan_create(Job *job, const Machine *machine, Error *error);
void plan_free(Plan *plan);

/* A hash of all that decides what the tasks are, and which ranks run them together. */
uint64_t plan_fingerprint(const Job *job);
