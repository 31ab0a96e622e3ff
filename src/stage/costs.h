/* Pieces of the stages' formulas for time and memory. */
#pragma once

#include "linalg/bytes.h"
#include "stage/job.h"

static inline double packed_bytes(const Design *design) {
    return VALUE_BYTES * (double)factor_packed_size(design->order);
}

/* Rows of a stream's block that are ever filled, and the memory of the design's stream. */
double stream_height(const Job *job, int order);
double stream_bytes(const Job *job, const Design *design);

/* A fit that reads the rows itself, and takes `fitting` for its own work. */
double fit_to_rows_bytes(const Job *job, const Design *design, double fitting);

/* Of reading so many rows into its stream. */
double stream_seconds(const Job *job, const Design *design, double rows);

ModelBytes job_model_bytes(const Job *job, const Machine *machine, int model);

/* Of one fit of one of the job's models. */
double job_fit_seconds(const Job *job, int model, double n_rows, bool warm);
