/* A model of the job as prediction sees it, made again from what its stages left. */
#pragma once

#include "predict/fitted.h"
#include "stage/context.h"

typedef struct {
    const double *factor; /* packed; not read if design_fits_rows */
    int order;            /* of that factor, which may be a larger model's */
    const double *context;
    bool wants_root; /* of a plain design too, which otherwise keeps the posterior that it has */
} FitRemains;

/* No rank holds a grouped model's factor. Up to this M, one can afford to make it from the rows. */
enum { MAX_UNGROUPED_BASIS = 300 };

static inline bool can_rebuild(const Job *job, int model) {
    return !job_design(job, model)->grouped ||
           job->grid.models[model].n_basis <= MAX_UNGROUPED_BASIS;
}

/* Leaves the scales, the basis, the weights and the root NULL. */
Fitted fitted_outline(const Job *job, int model, const marlik_evidence *fit);

/* Gives an outline its scales, its basis if it has one, and all that its form needs. A process is
 * not yet open. Arrays come from the pool. Call fitted_close whether or not it succeeds. */
bool fitted_rebuild(Pool *pool, const Job *job, int model, const FitRemains *remains,
                    Fitted *fitted, Error *error);
