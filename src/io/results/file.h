/* Writing the results file. */
#pragma once

#include "io/results/publish.h"
#include "plan/plan.h"
#include "study/results.h"

/* Seconds, of the run that wrote the file. */
typedef struct {
    double reading;
    double computing, waiting; /* means over the ranks */
    double imbalance;          /* the busiest rank's computing time over the mean, less 1 */
    double elapsed;            /* from the start until the write */
} Timings;

typedef struct {
    const char *command;
    const char *identity; /* a hash of the config's identity and the data, in hex */
    const char *mpi_library;
    int n_ranks;
    Timings timings; /* the writer adds its own time */
} Provenance;

/* Writes to a temporary name beside job->config.output.file, syncs and renames. The caller holds
 * the claim on that path. On failure it leaves nothing behind, and an earlier file stays whole.
 * Unless `curve` is NULL, it only adds the next component to *curve, which starts as NULL. */
bool results_write(const Job *job, const Results *results, MatrixSource *matrices,
                   const Provenance *provenance, WholeFile **curve, Error *error);

/* Whether the file at `path` is the whole results file of the job with this identity. */
bool results_have_identity(const char *path, const char *identity);
