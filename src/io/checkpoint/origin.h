/* What a checkpoint says of the job that began it, in the records before its first task: the
 * config as it was resolved, what the heats decided, and the blocks that it was cut into. With them
 * a later version goes on with the same job, whatever its own defaults and block sizes are. */
#pragma once

#include "io/checkpoint/checkpoint.h"
#include "io/config/config.h"
#include "prepare/heat.h"

/* A hash of the settings and the data. Generated rows count by their generator and seed alone,
 * since their last bits depend on the C library's choice of instructions. */
bool job_identity(const Job *job, uint32_t format, Identity *identity, Error *error);

/* Of a job and of what its results file is to hold. */
Identity results_identity(const Identity *job, const OutputConfig *output);

/* Whether the tasks of a format-1 checkpoint with this job's identity are this job's tasks. */
bool job_resumes_format_1(const Job *job);

/* Call after config_load, in place of job_load_data. If another version of marlik has left a
 * checkpoint of this same request, the job takes the config stored there, and a note says so.
 * With data.together it loads no rows; curve_job_load does that. */
bool job_load_resuming(const JobRequest *request, Referee *referee, Job *job, Error *error);

/* For a component that is yet to be prepared: takes what the curve's checkpoint has decided. */
bool origin_recall(Job *job, Error *error);

bool origin_write(Checkpoint *checkpoint, const Job *job, Error *error);

/* The items come from the pool. There are none if the record is missing. */
bool origin_read_blockings(const char *path, int component, Pool *pool, Blockings *blockings,
                           Error *error);

/* Whether this record is the last that origin_write adds. */
bool origin_ends_with(const Record *record);
