/* Pieces of the stages' formulas for time and memory. */
#pragma once

#include "linalg/rates.h"
#include "stage/job.h"

static inline double square_bytes(double order) {
    return VALUE_BYTES * order * order;
}

/* Of a factor that is never cleared. */
static inline double upper_bytes(Pool counter, int order) {
    return BYTES_OF(counter, factor_new_for, order, order);
}

static inline double packed_bytes(const Design *design) {
    return VALUE_BYTES * (double)factor_packed_size(design->order);
}

/* Of the design's stream, and the scratch with which a factor takes its blocks. */
double stream_bytes(const Job *job, const Design *design);

/* A fit that reads the rows itself, and takes `fitting` for its own work. */
double fit_to_rows_bytes(const Job *job, const Design *design, double fitting);

/* Of reading so many rows into its stream. */
double stream_seconds(const Job *job, const Design *design, double rows);

ModelBytes job_model_bytes(const Job *job, const Machine *machine, int model);

/* Of one fit of one of the job's models. */
double job_fit_seconds(const Job *job, int model, double n_rows, bool warm);
