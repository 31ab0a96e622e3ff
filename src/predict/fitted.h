/* A fitted model: all that prediction reads. Its mean, its draws and its equivalent kernel are each
 * a vector of weights on some features of x. It takes one of four forms:
 *
 *   form      features                                the variance that the posterior lacks
 *   terms     1, the basis or its kept terms          none
 *   span      1, psi = V'(s phi), s phi - V psi       the prior's, on the last of those
 *   centres   1, psi = L^-1 k(Z, x)                   (k(x, x) - |psi|^2 - usual_lack) / alpha
 *   rows      1, k(X, x) of an exact process          all: it has weights, but no root
 *
 * One thread at a time may use it. */
#pragma once

#include "infer/posterior.h"
#include "model/dual/draws.h"
#include "model/model.h"
#include "predict/calibration.h"
#include "predict/transform.h"
#include "vector/random.h"

/* New rows are handled in blocks, column-major with this leading dimension. */
enum { NEW_ROWS = 256 };

typedef struct {
    double period;     /* as a share of its input's range, or 0 for no season */
    ProcessRows rows;  /* X with its targets and weights, or the centres Z alone */
    double usual_lack; /* of centres */
} ProcessFit;

typedef struct {
    Model model; /* a results file keeps neither spec.log nor `where` */
    int n_inputs;
    marlik_scale *scales; /* [n_inputs] */
    marlik_intercept intercept;
    marlik_evidence fit;
    double probability;
    double n;                  /* N, less 1 under a flat intercept */
    double degrees_of_freedom; /* the n that beta was fitted on, or infinity if it was fixed */
    int n_theta;
    const double *theta;
    double laplace;      /* what theta, or the choice of terms, added to the log evidence */
    Posterior posterior; /* over [1 psi]; in the form `rows`, fitted_open sets it */
    const int *terms;    /* [n_weights - 1] the kept terms in order, or NULL for all */
    RowSpan span;        /* of rank 0 if there is none */
    ProcessFit process;

    /* The rest starts as zeros, and is freed by fitted_close. */
    marlik_basis *basis;
    struct OpenProcess *open;
    double *unseen; /* with categories: [2 x M] the weights' prior variances, and work */
    Pool pool;
    double chi2; /* of the rows that were added, against their predictions */
} Fitted;

/* Builds what the calls below need. Call fitted_close whether or not it succeeds. */
marlik_status fitted_open(Fitted *fitted);
void fitted_close(Fitted *fitted);

/* These two are of a model with a basis, and have 1 + M entries from the pool, which the caller
 * checks: "1" and a name for each basis function, and the posterior mean of (w0, w). */
const char **fitted_term_names(const Fitted *fitted, const char **input_names, const Names *levels,
                               Pool *pool);
const double *fitted_full_weights(const Fitted *fitted, Pool *pool);

/* The first input of this row whose logarithm the model needs and cannot take, or -1. */
int fitted_obstacle(const Fitted *fitted, const double *x, int row);

/* How many features it has. The mean weighs only the first posterior.n_weights. */
int fitted_width(const Fitted *fitted);
void fitted_features(const Fitted *fitted, const double *x, int n_rows, double *features);

/* values = keep * values + features weights */
void features_combine(const double *features, int n_rows, const double *weights, int n_weights,
                      double keep, double *values);

/* beta sd_model^2 [3.59] at each row of the last features, which it destroys. */
void fitted_leverages(const Fitted *fitted, double *features, int n_rows, double *leverages);

/* These two fill in `weights` [width], which start as zeros. The second gives the equivalent kernel
 * [3.62] at the first row of the last features, times the model's probability. */
void fitted_draw(const Fitted *fitted, Random *random, double *weights);
void fitted_equivalent_kernel(const Fitted *fitted, const double *features, double *weights);

/* Adds that kernel at the rows of the last features to `values`, and a bound on its rounding error
 * to `errors`. */
void fitted_add_kernel(const Fitted *fitted, const double *features, int n_rows,
                       const double *weights, double *values, double *errors);

/* No weights can draw what the features of a process lack. Once started, this writes that part of
 * `count` draws, at the rows of the last leverages. Each draw is one function in every block. */
marlik_status fitted_start_remainders(Fitted *fitted, int count, uint64_t seed);
void fitted_remainders(const Fitted *fitted, double *remainders);

/* Takes the posterior as the prior for more rows [3.50, 3.51], and adds their evidence. They have
 * no missing value, no obstacle and positive weights. The form `rows` only collects them, up to
 * MAX_PROCESS_ROWS in all (else MARLIK_TOO_LARGE), and fits them in fitted_finish_rows. */
marlik_status fitted_add_rows(Fitted *fitted, const double *x, const double *t,
                              const double *weights, int n_rows, double *work);
marlik_status fitted_finish_rows(Fitted *fitted);

/* Whether those rows were predicted so badly that alpha, beta and the basis cannot be held. */
bool fitted_is_refuted(const Fitted *fitted, int64_t n_added);

/* Models to be averaged, whose probabilities sum to 1. Starts as {0}. */
typedef struct {
    Fitted *models;
    int n_models, n_inputs;
    double median_weight; /* of the fitted rows, which a new row has unless it brings its own */
    double restraint_sd;  /* the target's, if the average is restrained (restraint.h); or 0 */
    const double *input_min, *input_max; /* the range that it is restrained beyond */
    Transform transform;
    Calibration calibration;
    bool keeps_rows; /* the rows of processes were in the results file itself */
    Pool pool;       /* owns what they were opened from */
} FittedSet;

/* A block that holds the features or the work of any of them, also after more rows. */
double *fitted_set_block(Pool *pool, const FittedSet *set);

/* Sets the probabilities from the evidence. MARLIK_NOT_FINITE if rows overflowed a basis. */
marlik_status fitted_set_rank(FittedSet *set, int *best_model);
void fitted_set_free(FittedSet *set);

/* Sets needed[d] for each input on which a prediction depends. */
void fitted_set_mark_inputs(const FittedSet *set, bool *needed);
