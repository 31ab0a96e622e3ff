/* A design's context: what one of its tasks finds and every later one is sent. For a spanned design
 * it is the features of its rows (N x N), and for a tuned one a Hyperparameters. */
#pragma once

#include "model/inducing/centres.h"
#include "stage/job.h"

/* Only doubles, so that it can stand in a payload. */
typedef struct {
    double lambda;    /* alpha / beta */
    double laplace;   /* what integrating theta out added to the log evidence */
    double status;    /* a marlik_fit_status, of the search for theta */
    double period;    /* of a process's season, as a share of its input's range; or 0 */
    double n_centres; /* that were chosen */
    double lack;      /* centres_usual_lack */
    double n_theta;
    /* theta, with room for design->n_theta. Then each function's scale or, on centres, their points
     * (n_basis x the process's inputs). */
    double values[];
} Hyperparameters;

Covariance model_covariance(const Model *model, const Dataset *dataset);

/* The stage that finds it, or STAGE_COUNT for a design that has none. */
Stage context_stage(const Design *design);
int64_t context_size(const Job *job, const Design *design);

/* NULL unless the design is of a basis under a tuned prior. */
const double *context_scales(const Design *design, const double *context);

/* At the tuned theta and period. `scales` are the model's, as from model_scales. */
marlik_status tuning_covariance(const Hyperparameters *tuning, const Model *model,
                                const marlik_scale *scales, Covariance *covariance);

/* Makes the basis of a design on centres again. Its arrays come from the pool. */
marlik_status tuning_centres(Pool *pool, const Hyperparameters *tuning, const Job *job,
                             const Design *design, const marlik_scale *scales, Centres *centres);
