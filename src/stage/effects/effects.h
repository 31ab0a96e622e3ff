/* What the stages that explain the best model share. Inputs go by their position among those that
 * EFFECTS chose.
 *
 *   EFFECTS    shares and curves
 *   OMIT       the evidence without each input
 *   SUFFICE    a small set of inputs that loses under CLEAR_NATS against all of them
 *   STAND_IN   which of the others could take a place in that set */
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

/* The output of SUFFICE. */
typedef struct {
    double log_evidence; /* of the set; NaN if it needs inputs that were not chosen */
    double is_dropped[MAX_EFFECTS];
} InputSet;

/* The output of STAND_IN for one input: the evidence when a member leaves the set. That is the
 * input itself if it is a member, and otherwise the member whose place it takes. */
typedef struct {
    double is_measured, leaver, log_evidence;
} Exchange;

/* What opens the input of each stage, as far as it is known. The best model's packed factor
 * follows, if it has one. */
typedef struct {
    double log_evidence, alpha, beta, status;
    double count, columns[MAX_EFFECTS];
    double without[MAX_EFFECTS]; /* the outputs of OMIT */
    InputSet set;
} BestModel;

static inline int effects_most(const Job *job) {
    return MIN(job->dataset.n_inputs, MAX_EFFECTS);
}

/* Whether the other inputs can do without it. A random intercept always stays: without it, an idle
 * input that is constant within groups would take its place. */
static inline bool is_dispensable(const Job *job, const BestModel *best, int position) {
    return best->log_evidence - best->without[position] <= CLEAR_NATS &&
           (int)best->columns[position] != dataset_group_input(&job->dataset);
}

/* The largest model of the design that would be explained, or -1. */
int effects_largest_model(const Job *job, const Design *design);

/* Operations of all four StageTypes. */
bool effects_are_needed(const DesignState *state);
bool effects_input(const DesignState *state, TaskSpans spans, Payload *input, Error *error);
double effects_input_bytes(const Job *job, const Design *design);

BestModel effects_best_model(const DesignState *state);

/* Up to so many rows of the inputs, from the run's pool. */
bool effects_read_sample(TaskRun *run, int64_t most_rows, InputSample *sample);

/* Once all four are complete. Arrays come from the pool; check it. */
Effects effects_collect(Pool *pool, const DesignState *state);

/* Part of that: fills in the set, for inputs that are still in the order of their positions. */
void effects_collect_set(const DesignState *state, Effects *effects);
