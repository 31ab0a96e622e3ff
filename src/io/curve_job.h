/* A job with data.together. Rank 0 reads the table once, and makes an ordinary job of each
 * principal component in turn. They share one checkpoint, and go into one results file. */
#pragma once

#include "io/results/file.h"
#include "prepare/heat.h"
#include "prepare/loaded_rows.h"
#include "study/curve.h"

/* Starts as {0}, and must not be moved. */
typedef struct {
    Job whole; /* its config and its rows, whose target is a hash of the curve; it has no grid */
    LoadedRows train;
    HeldRows targets; /* of those rows */
    Principal principal;
    CurveStudy study;
    WholeFile *file; /* from the first component's results to the last's */
} CurveJob;

/* Takes over a job from job_load_resuming. `memory` and `referee` are as in job_load_data. Call
 * curve_job_free in any case. */
bool curve_job_load(CurveJob *self, Job *job, int64_t memory, Referee *referee, Error *error);
void curve_job_free(CurveJob *self);

/* The job of the next component, as job_load_resuming would give it. It points into the curve's. */
bool curve_job_next(CurveJob *self, Referee *referee, Job *job, Error *error);

/* results_write for that job. The file gets its name once study.is_done. */
bool curve_job_write(CurveJob *self, const Job *job, const Results *results, MatrixSource *matrices,
                     const Provenance *provenance, Error *error);
