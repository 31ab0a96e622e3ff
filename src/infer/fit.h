/* All that fitting one model to some sets of rows gives, as a view into one array of doubles, so
 * that it can be sent and saved as it is. A set is the full data or a replicate. */
#pragma once

#include "infer/search.h"

typedef struct {
    int n_values;    /* of one estimate in one set: M + 1 weights, or a table of predictions */
    int n_estimates; /* estimate 0 is the evidence fit's, and 1 + e is estimator e's */
    int64_t n_sets;
    bool detailed; /* one set, with its FitDetails */
} FitShape;

typedef struct {
    double gamma;
    EvidenceCurve curve;
} FitDetails;

/* In the order of the array, which starts as zeros. */
typedef struct {
    int n_values, n_estimates;
    int64_t n_sets;
    double *log_evidence, *alpha, *beta; /* [n_sets] */
    double *status;                      /* [n_estimates] the worst marlik_fit_status of any set */
    double *values;                      /* [n_estimates][n_sets][n_values] */
    FitDetails *details;                 /* or NULL */
} Fit;

int64_t fit_size(FitShape shape);
Fit fit_view(FitShape shape, double *values);

/* Fails also if the pool was exhausted before. */
marlik_status fit_new(Pool *pool, FitShape shape, Fit *fit);

static inline double *fit_weights(const Fit *fit, int estimate, int64_t set) {
    return fit->values + (estimate * fit->n_sets + set) * fit->n_values;
}

/* For a model without weights. The table starts with a constant, which is left at 0. */
static inline double *fit_predictions(const Fit *fit, int64_t set) {
    return fit->values + set * fit->n_values + 1;
}

/* Of the first set. gamma is 0 without details. */
marlik_evidence fit_evidence(const Fit *fit);

void fit_note_status(Fit *fit, int estimate, marlik_fit_status status);

/* Copies `count` sets between fits of one model. */
void fit_copy_sets(Fit *to, int64_t to_first, const Fit *from, int64_t from_first, int64_t count);
