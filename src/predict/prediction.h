/* What fitted models say of new rows, a block at a time. Blocks are as in model.h, and NaN
 * stands for a missing input and for an answer that does not exist. */
#pragma once

#include "predict/fitted_set.h"

/* The mixture of the models' predictive distributions [3.58, 3.59], calibrated, and mapped back to
 * the target's own units. */
typedef struct {
    double mean, sd, sd_model;
    double lower, upper; /* of the central 95% */
    double median;
    double log_density; /* of the row's target */
    bool partial;       /* it leaves out models that cannot take the logarithm of an input */
} Prediction;

typedef struct Predictor Predictor;

/* Draws n_draws functions, each from a model that is itself drawn. Draw k depends on the seed and
 * on k alone. NULL if the pool is exhausted. */
Predictor *predictor_new(Pool *pool, const FittedSet *set, int n_draws, uint64_t seed);

/* `weights` is NULL or has each row's weight; where it is not positive, the median weight is used.
 * That of a stated error is 1 / sigma^2, whatever the transform.
 * `t` is NULL or has their targets. `draws` is a block of n_draws columns. */
void predictor_run(Predictor *predictor, const double *x, const double *t, const double *weights,
                   int n_rows, Prediction *predictions, double *draws);

/* One without draws, whose answers are not mapped back or bounded. */
Predictor *predictor_on_modelled_scale(Pool *pool, const FittedSet *set);

/* Predictions on the modelled scale, from each model's PosteriorType.covariance. */
typedef struct {
    int n_rows;
    Prediction rows[NEW_ROWS];
    /* [n_rows x n_rows] of the mixture's function, until the next run. It is not calibrated,
     * restrained or clipped, so take its correlations, and each row's sd_model. */
    const double *covariance;
    /* The same if each model counted as the cube root of its probability. The evidence favours the
     * simplest model that fits, which is too sure of what the rows cannot resolve. */
    const double *tempered;
} JointPrediction;

typedef struct JointPredictor JointPredictor;

/* As predictor_new and predictor_run. It leaves out models whose probability is no more than
 * `least_share` of the best's. */
JointPredictor *joint_predictor_new(Pool *pool, const FittedSet *set, double least_share);
marlik_status joint_predictor_run(JointPredictor *self, const double *x, const double *weights,
                                  int n_rows, JointPrediction *joint);

typedef struct EquivalentKernel EquivalentKernel;

/* The equivalent kernel [3.62] at one point, averaged over the models. `point` is a block of one
 * row. NULL if the pool is exhausted. */
EquivalentKernel *equivalent_kernel_new(Pool *pool, const FittedSet *set, const double *point);

/* k(point, row) for rows of weight 1, or NaN where rounding hides it. */
void equivalent_kernel_run(EquivalentKernel *kernel, const double *x, int n_rows, double *values);
