/* A model of the job as prediction sees it, made again from what its stages left. */
#pragma once

#include "stage/job.h"

typedef struct {
    const marlik_evidence *fit;
    const double *factor; /* packed; not read if design_fits_rows */
    int order;            /* of that factor, which may be a larger model's */
    const double *context;
    double *weights; /* as in FitRemains, or NULL */
} StageRemains;

/* No rank holds a grouped model's factor. Up to this M, one can afford to make it from the rows. */
enum { MAX_UNGROUPED_BASIS = 300 };

static inline bool can_restore(const Job *job, int model) {
    return !job_design(job, model)->grouped ||
           job->grid.models[model].n_basis <= MAX_UNGROUPED_BASIS;
}

/* Opens the model and restores it. Call fitted_close whether or not it succeeds. */
bool job_restore(const Job *job, int model, const StageRemains *remains, Fitted *fitted,
                 Error *error);
