/* Rough seconds on one core of about 40 GFLOP/s. They size and order tasks and estimate the time
 * left. They are fixed formulas, never timings, since block sizes must not depend on the machine.
 */
#pragma once

#include "plan/plan.h"

/* A design's costs, for all of its rows. */
typedef struct {
    double gram, root, factor, fit;
    double merge;    /* of two factors */
    double setup;    /* of the shortcut, once a task */
    double whiten;   /* of the shortcut, once for each block of replicates */
    double resample; /* one replicate's Gram matrix, or its factor if there is no shortcut */
    double refit;    /* the rest of one replicate */
    double score, holdout;
} Costs;

/* Reads the design's models, `shortcut` and `grouped`. */
Costs design_costs(const Job *job, const Design *design);

/* Of sending so many values to or from rank 0. Past 32 MB, malloc gives fresh pages for every copy.
 */
static inline double transfer_seconds(int64_t n_values) {
    return 1e-4 + (n_values > 4 << 20 ? 32e-9 : 8e-9) * (double)n_values;
}
