/* A fitted model as a results file keeps it: all that prediction needs, and none of the data. */
#pragma once

#include "plan/plan.h"
#include "study/results.h"

typedef struct {
    Model model;          /* its `log` and `where` are not stored */
    marlik_scale *scales; /* [n_inputs] */
    marlik_intercept intercept;
    marlik_evidence fit;
    double probability;
    double n;                  /* N, less 1 under a flat intercept */
    double degrees_of_freedom; /* the n that beta was fitted on, or infinity if it was fixed */
    double mean_weight;        /* of the training rows */
    Posterior posterior;
    marlik_basis *basis;
} StoredModel;

/* A view into a finished job, which leaves the scales, the basis and the root NULL. */
StoredModel stored_model_of(const Job *job, const Results *results, int model);

/* Models to be averaged, whose probabilities sum to 1. Starts as {0}. */
typedef struct {
    StoredModel *models;
    int n_models, n_inputs;
    Pool pool; /* owns all but the bases */
} StoredModels;

void stored_models_free(StoredModels *stored);

/* The most weights that any of them has. */
int stored_models_width(const StoredModels *stored);

/* New rows are handled in blocks, column-major with this leading dimension. */
enum { NEW_ROWS = 256 };

/* [1 Phi] at the rows of x. */
void stored_model_evaluate(const StoredModel *stored, const double *x, int n_rows, double *phi);

/* The first input of this row whose logarithm the model needs and cannot take, or -1. */
int stored_model_obstacle(const StoredModel *stored, int n_inputs, const double *x, int row);
