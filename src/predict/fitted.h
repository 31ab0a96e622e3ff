/* A fitted model: all that prediction reads. It has n_weights features [1 psi(x)], and its mean,
 * its draws and its equivalent kernel are each a vector of weights on them. */
#pragma once

#include "fit/posterior.h"
#include "predict/model.h"
#include "vector/random.h"

/* New rows are handled in blocks, column-major with this leading dimension. */
enum { NEW_ROWS = 256 };

typedef struct {
    Model model;          /* a results file keeps neither spec.log nor `where` */
    marlik_scale *scales; /* [n_inputs] */
    marlik_intercept intercept;
    marlik_evidence fit;
    double probability;
    double n;                  /* N, less 1 under a flat intercept */
    double degrees_of_freedom; /* the n that beta was fitted on, or infinity if it was fixed */
    double chi2; /* of the rows that fitted_add_rows took, against their predictions */
    Posterior posterior;
    marlik_basis *basis;
} Fitted;

/* The first input of this row whose logarithm the model needs and cannot take, or -1. */
int fitted_obstacle(const Fitted *fitted, int n_inputs, const double *x, int row);

void fitted_features(const Fitted *fitted, const double *x, int n_rows, double *features);

/* [1 + M] "1", and then a name for each basis function. Check the pool. */
const char **fitted_term_names(const Fitted *fitted, const char **input_names, Pool *pool);

/* values = keep * values + features weights */
void fitted_combine(const Fitted *fitted, const double *features, int n_rows, const double *weights,
                    double keep, double *values);

/* beta sd_model^2 [3.59] at each row. Destroys the features. */
void fitted_leverages(const Fitted *fitted, double *features, int n_rows, double *leverages);

/* These two fill in `weights`, which start as zeros. The second gives the equivalent kernel [3.62]
 * at the point whose features are the block's first row, times the model's probability. */
void fitted_draw(const Fitted *fitted, Random *random, double *weights);
void fitted_equivalent_kernel(const Fitted *fitted, const double *features, double *weights);

/* Takes the posterior as the prior for more rows [3.50, 3.51], and adds their evidence. They have
 * no missing value, no obstacle and positive weights. */
marlik_status fitted_add_rows(Fitted *fitted, const double *x, const double *t,
                              const double *weights, int n_rows, double *work);

/* Whether those rows were predicted so badly that alpha, beta and the basis cannot be held. */
bool fitted_is_refuted(const Fitted *fitted, int64_t n_added);

/* Models to be averaged, whose probabilities sum to 1. Starts as {0}. */
typedef struct {
    Fitted *models;
    int n_models, n_inputs;
    double median_weight; /* of the fitted rows, which a new row has unless it brings its own */
    Pool pool;            /* owns all but the bases */
} FittedSet;

/* A block that holds the features or the work of any of them. */
double *fitted_set_block(Pool *pool, const FittedSet *set);

/* Sets the probabilities from the evidence. MARLIK_NOT_FINITE if rows overflowed a basis. */
marlik_status fitted_set_rank(FittedSet *set, int *best_model);
void fitted_set_free(FittedSet *set);
