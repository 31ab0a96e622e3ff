/* Collects the figures of each design as they come, and ranks the models. */
#pragma once

#include "stage/stage.h"
#include "study/results.h"

typedef struct {
    const Job *job;
    Results results;
    Model *models;        /* those of the grid, with n_basis the functions that each has kept */
    Diagnosis *diagnoses; /* [model] */
    Check check;
    double sum_log_weights; /* of the rows */
    bool *examined;         /* [model] for the check */
    bool has_asked;         /* for any examination yet */
    int *order;             /* the models by falling probability */

    double **ensemble_weights; /* [model], or NULL if there is no ensemble */
    Pool pool;
} Ranking;

/* Call ranking_free whether or not this succeeds. */
bool ranking_create(Ranking *self, const Job *job, Error *error);
void ranking_free(Ranking *self);

/* Of one model of a design, once FIT is complete. */
bool ranking_collect_fit(Ranking *self, const DesignState *design, int position, Error *error);

/* The rest of it. A state without REFIT's outputs must have had its digest read. */
bool ranking_collect_scores(Ranking *self, const DesignState *design, int position, Error *error);

/* A design's digest is all that the ranking keeps of its replicates' fits. For each model: every
 * replicate's log evidence, alpha and beta, each estimator's status, and the ensemble's weights. */
int64_t digest_size(const Job *job, const Design *design);
bool ranking_make_digest(const Ranking *self, const Design *design, Payload *digest, Error *error);
bool ranking_read_digest(Ranking *self, const Design *design, const Payload *digest, Error *error);

/* Once every fit is collected, given the state of every design. */
bool ranking_begin(Ranking *self, const DesignState *designs, Error *error);

/* After that, and again after each pass of examinations: ranks the models, and
 * sets asked[model] to the stages that it needs next. The first passes find held-out errors for the
 * check, until no model is kept that has not passed it. Returns true for the last pass, which
 * calibrates the kept models and explains the best. */
bool ranking_plan_pass(Ranking *self, StageSet *asked);

/* Collects the outputs of one examination. */
bool ranking_examine(Ranking *self, DesignState *state, Error *error);

/* Completes the results. */
bool ranking_finish(Ranking *self, Error *error);
