/* What the two stages that explain the best model share. */
#pragma once

#include "predict/effects/effects.h"
#include "stage/stage.h"

/* Past this, a plain model's refits would cost several times the job. */
enum { MAX_EXPLAINED_BASIS = 2000 };

/* The output of EFFECTS, in doubles. Each input's curve follows, as EffectCurve says. */
typedef struct {
    double count, dependent; /* a column, or -1 */
    struct {
        double column, n_points;
        Estimate95 main, total;
    } inputs[MAX_EFFECTS];
} EffectsOutput;

/* What opens the input of either stage. The best model's packed factor follows, if it has one. */
typedef struct {
    double log_evidence, alpha, beta, status;
    double columns[MAX_EFFECTS]; /* for OMIT; -1 past the last */
} BestModel;

static inline int effects_most(const Job *job) {
    return MIN(job->dataset.n_inputs, MAX_EFFECTS);
}

/* The largest model of the design that would be explained, or -1. */
int effects_largest_model(const Job *job, const Design *design);

/* Operations of both StageTypes. */
bool effects_are_needed(const DesignState *state);
bool effects_input(const DesignState *state, TaskSpans spans, Payload *input, Error *error);
double effects_input_bytes(const Job *job, const Design *design);

/* Once both are complete. Arrays come from the pool; check it. */
Effects effects_collect(Pool *pool, const DesignState *state);
