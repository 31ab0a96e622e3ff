/* From a command line to a job that is ready to plan, in one process. */
#pragma once

#include "io/config/config.h"
#include "plan/plan.h"
#include "prepare/heat.h"
#include "prepare/loaded_rows.h"

/* Loads the config and the rows, and hands them to prepare/prepare.h. The config is then resolved:
 * it names its inputs and models. It runs no race, and leaves job->plan empty. Call job_free
 * whether or not it succeeds. */
bool job_load(const JobRequest *request, Job *job, Error *error);

/* The same for a job that holds its config and nothing else. `memory` is as in JobRequest, and
 * `referee` as in prepare_job. */
bool job_load_data(Job *job, int64_t memory, Referee *referee, Error *error);
void job_free(Job *job);

/* What to load in place of the target's column. */
typedef struct {
    const char *name;
    const double *values; /* one for each row of the file; they must outlive the job */
    int64_t count;
} StandIn;

/* The first half of job_load_data, for a file: its usable rows, described but not prepared. The
 * caller frees the survey of `train`, and the pool of its groups. */
bool job_load_rows(Job *job, int64_t memory, const StandIn *target, LoadedRows *train,
                   Error *error);

/* For messages: "line 12" of a text file, or "row 12" of other data, counted from 1. Works in the
 * process that loaded the job. */
void job_locate_row(const Job *job, int64_t row, char *text, size_t size);
