/* What REFIT needs of RESAMPLE, which does part of its work on long data. */
#pragma once

#include "stage/stage.h"

#define COUNT_SECONDS 1.5e-9 /* of one row's bootstrap count */

/* Of getting a design's replicates factored, over all rows. */
typedef struct {
    double setup;  /* of the whitening, once a task */
    double whiten; /* making Q, once for each block of replicates */
    double each;   /* one replicate's Gram matrix, or its factor if the design is not whitened */
} ResampleSeconds;

ResampleSeconds resample_seconds(const Job *job, const Design *design);

/* The rows that are present in a replicate, on average. */
double resample_present_rows(const Job *job);

/* Sets `whitened` and RESAMPLE's blocks, and returns the length of task that REFIT should aim at.
 */
double resample_choose(const Job *job, Design *design, double task_seconds);

/* Once RESAMPLE is complete: each replicate's Q'CQ, packed as a factor is. */
void resample_sums(const DesignState *state, Span replicates, double *packed);
