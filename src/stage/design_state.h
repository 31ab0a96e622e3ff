/* What rank 0 holds for one design: the merged outputs of its finished tasks, from which it makes
 * the inputs of the later ones. */
#pragma once

#include "stage/score.h"

typedef struct {
    Payload fit;        /* its FIT task's output */
    Payload replicates; /* a FitTable of all replicates */
    Payload sums[2];    /* ScoreSums of SCORE and of HOLDOUT */
} ModelState;

typedef struct {
    const Job *job;
    const Design *design;
    Payload factor;     /* packed; the sum of Gram matrices until ROOT has run */
    Payload grams;      /* the sums of RESAMPLE, for every replicate */
    ModelState *models; /* [design->n_models] */
} DesignState;

/* Whether a stage's outputs are sums, which must be added in task order. */
static inline bool stage_is_ordered(Stage stage) {
    return stage != STAGE_FIT && stage != STAGE_REFIT;
}

/* A stage's outputs that may wait at rank 0 for an earlier one, counting tasks that still run. */
int64_t stage_window(const Job *job, const Design *design, Stage stage);

bool design_input(const DesignState *state, Task task, Payload *input, Error *error);

/* May take the output over; the caller frees whatever is left of it. */
bool design_merge(DesignState *state, Task task, Payload *output, Error *error);

/* The output of a merged REFIT task, made again. Its statuses are the worst of all merged so far.
 */
bool design_refit_output(const DesignState *state, Task task, Payload *output, Error *error);

/* Whether ROOT's factor was trusted, so that FACTOR has nothing to do. */
bool design_has_factor(const DesignState *state);

/* The packed factor of one of its models. */
bool design_model_factor(const DesignState *state, int model, Payload *packed, Error *error);
