/* Collects the figures of each finished design, and in the end ranks the models. */
#pragma once

#include "study/design_state.h"
#include "study/results.h"

typedef struct {
    const Job *job;
    Results results;
    Diagnosis *diagnoses; /* [model] */

    double **ensemble_weights; /* [model], or NULL if there is no ensemble */
    Pool pool;
} Ranking;

/* Release the pool whether or not this succeeds. */
bool ranking_create(Ranking *self, const Job *job, Error *error);
bool ranking_collect(Ranking *self, int model, const ModelState *state, Error *error);

/* Once every model is collected. `factor` is the packed factor of any design, or NULL. */
bool ranking_finish(Ranking *self, const double *factor, int n_basis, Error *error);
