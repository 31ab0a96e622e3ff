/* From a command line to a job that is ready to plan, in one process. */
#pragma once

#include "io/config/config.h"
#include "plan/plan.h"
#include "prepare/heat.h"

/* Loads the config and the rows, and hands them to prepare/prepare.h. The config is then resolved:
 * it names its inputs and models. It runs no race, and leaves job->plan empty. Call job_free
 * whether or not it succeeds. */
bool job_load(const JobRequest *request, Job *job, Error *error);

/* The same for a job that holds its config and nothing else. `memory` is as in JobRequest, and
 * `referee` as in prepare_job. */
bool job_load_data(Job *job, int64_t memory, Referee *referee, Error *error);
void job_free(Job *job);

/* For messages: "line 12" of a text file, or "row 12" of other data, counted from 1. Works in the
 * process that loaded the job. */
void job_locate_row(const Job *job, int64_t row, char *text, size_t size);
