/* Collects the figures of each design as they come, and ranks the models. */
#pragma once

#include "stage/stage.h"
#include "study/results.h"

typedef struct {
    const Job *job;
    Results results;
    Model *models;        /* those of the grid, with n_basis the functions that each has kept */
    Diagnosis *diagnoses; /* [model] */

    double **ensemble_weights; /* [model], or NULL if there is no ensemble */
    Pool pool;
} Ranking;

/* Release the pool whether or not this succeeds. */
bool ranking_create(Ranking *self, const Job *job, Error *error);

/* Of one model of a design, once FIT is complete. */
bool ranking_collect_fit(Ranking *self, const DesignState *design, int position, Error *error);

/* The rest of it. A state without REFIT's outputs must have had its digest read. */
bool ranking_collect_scores(Ranking *self, const DesignState *design, int position, Error *error);

/* A design's digest is all that the ranking keeps of its replicates' fits. For each model: every
 * replicate's log evidence, alpha and beta, each estimator's status, and the ensemble's weights. */
int64_t digest_size(const Job *job, const Design *design);
bool ranking_make_digest(const Ranking *self, const Design *design, Payload *digest, Error *error);
bool ranking_read_digest(Ranking *self, const Design *design, const Payload *digest, Error *error);

/* Once every fit is collected: finds the best and those to keep. */
bool ranking_rank(Ranking *self, Error *error);

/* Collects the outputs of the stages that waited for that. */
bool ranking_examine(Ranking *self, const DesignState *design, int position, Error *error);

/* Completes the results, given the state of every design. */
bool ranking_finish(Ranking *self, const DesignState *designs, Error *error);
