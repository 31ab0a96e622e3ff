/* Reading a results file. One that is foreign, damaged or of a newer format is bad input. */
#pragma once

#include "io/results/facts.h"
#include "predict/fitted.h"
#include "stage/residuals.h"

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

/* What a person is shown of a results file. */
typedef struct {
    JobFacts facts;
    int n_models, n_columns;
    ModelColumn *columns; /* every variable by model, in the file's order */
    const char **label;   /* these four columns are always there */
    const double *log_evidence, *alpha, *beta;
    int64_t n_replicates;
    double constant_log_evidence; /* NaN after an update */
    double degrees_of_freedom;    /* of the best model: infinite if beta was fixed */
    StoredDiagnosis diagnosis;
    EstimatorTable estimators;
    Pool pool;
} Ranking;

/* Release ranking->pool whether or not it succeeds. */
bool ranking_read(const char *path, Ranking *ranking, Error *error);

/* NULL if the file has no such column. */
const double *ranking_numbers(const Ranking *ranking, const char *name);
const char **ranking_texts(const Ranking *ranking, const char *name);

/* `choice` is "average" for every stored model, "best", or a label. stored->pool owns the facts.
 * Call fitted_set_free whether or not it succeeds. */
bool fitted_set_read(const char *path, const char *choice, JobFacts *facts, FittedSet *stored,
                     Error *error);
