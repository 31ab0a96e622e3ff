/* What a person is told of a results file: its figures, and the findings that follow from them. */
#pragma once

#include <math.h>

#include "base/pool.h"
#include "predict/effects/effects.h"
#include "stage/residuals.h"
#include "study/facts.h"

/* A variable by model: numbers or texts, and the other NULL. */
typedef struct {
    const char *name;
    double *numbers;
    const char **texts;
} ModelColumn;

typedef struct {
    int count;
    const char **method;
    double *ln_lambda, *q, *rate;
    /* [model][estimator]; the numbers are NULL without replicates */
    const char **status;
    double *bias2, *variance, *expected_loss;
} EstimatorTable;

typedef struct {
    int n_outliers;
    const char *places[WORST_ROWS];
    double residuals[WORST_ROWS], z[WORST_ROWS];
    double spread_ratio;
    const char *spread_input; /* NULL for the fitted value */
} StoredDiagnosis;

enum { FINDING_NUMBERS = 3, MAX_FINDINGS = 256, TABULATED_INPUTS = 12 };

/* One line of a summary. docs/results.md lists the codes and their numbers. */
typedef struct {
    const char *topic; /* findings of one topic form a paragraph */
    const char *code, *text;
    double numbers[FINDING_NUMBERS]; /* padded with NaN */
} Finding;

typedef struct {
    JobFacts facts;
    const struct CurveResults
        *curve; /* of targets fitted together, which have no models; or NULL */
    int n_models, n_columns;
    ModelColumn *columns; /* every variable by model, in the file's order */
    const char **label;   /* these four columns are always there */
    const double *log_evidence, *alpha, *beta;
    int *order; /* the models from the best down, and then those that were passed over */
    int64_t n_replicates;
    double constant_log_evidence;        /* NaN after an update */
    double degrees_of_freedom;           /* of the best model: infinite if beta was fixed */
    double held_out_rmse, baseline_rmse; /* as in HeldOutFacts, or NaN */
    bool *is_logged;       /* [n_inputs] by the best model; NULL if it is not stored */
    const char *rows_file; /* or NULL */
    int season_column;
    double season_length;    /* of the best model, in that input's units; 0 for none */
    double usual_lack;       /* of the best model, as in Hyperparameters; 0 if it has no centres */
    int n_kept, kept_degree; /* of the best model, as in KeptTerms */
    StoredDiagnosis diagnosis;
    Effects effects;
    EstimatorTable estimators;
    int n_findings;
    Finding findings[MAX_FINDINGS];
    Pool pool;
} Summary;

/* Its numbers and texts are both NULL if the file has no such column. */
ModelColumn summary_column(const Summary *summary, const char *name);

/* NaN if the file has no such column. */
double summary_value(const Summary *summary, const char *name, int model);

static inline double summary_of_best(const Summary *summary, const char *name) {
    return summary_value(summary, name, summary->facts.best_model);
}

/* Whether the best model has this text in that column. */
bool summary_best_is(const Summary *summary, const char *name, const char *text);

/* Whether leaving one row out does not measure this model's error, which folds then do. */
bool summary_needs_folds(const Summary *summary, int model);

bool summary_is_passed_over(const Summary *summary, int model);

static inline double summary_lead_over_constant(const Summary *summary) {
    return summary_of_best(summary, "log_evidence") - summary->constant_log_evidence;
}

/* False if the evidence or held-out rows show that the best does not clearly beat a constant. */
bool summary_shows_signal(const Summary *summary);

static inline bool summary_has_effects(const Summary *summary) {
    return summary->effects.count > 0 && summary_shows_signal(summary);
}

/* Whether the best model's noise is only rounding. */
bool summary_is_exact(const Summary *summary);

/* Fills `order`, which the caller has allocated. */
void summary_sort(Summary *summary);

/* For a row of the median weight. */
static inline double noise_sd(const Summary *summary, double beta) {
    return 1 / sqrt(beta * summary->facts.median_weight);
}

/* Such as "yield" or "ln(yield)". NULL if the pool runs out. */
static inline const char *modelled_target(Pool *pool, const JobFacts *facts) {
    if (facts->transform == TRANSFORM_NONE)
        return facts->target;
    return pool_printf(pool, "%s(%s)", transform_types[facts->transform].symbol, facts->target);
}

/* Adds a finding: SAY(summary, NUMBERS(lead), "It leads by %.1f nats.", lead). */
void summary_add(Summary *summary, const double *numbers, const char *text);
#define NUMBERS(...) ((const double[]){__VA_ARGS__, NAN, NAN})
#define SAY(summary, numbers, ...)                                                                 \
    summary_add(summary, numbers, pool_printf(&(summary)->pool, __VA_ARGS__))

/* "a, b and c", or "a, b and 7 more" if only the first n_named of `count` are given. */
const char *text_list(Pool *pool, const char *const *items, int n_named, int count);

/* To two significant digits, or more if the last is to count for less than `resolution`. It is ""
 * if the pool runs out. */
const char *text_rounded(Pool *pool, double value, double resolution);
