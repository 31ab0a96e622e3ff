/* The pilot's cheap models, on a fixed sample of the rows: a linear and a cubic covariance, on the
 * inputs and on their logarithms, and a Gaussian process. The best by evidence speaks for all. */
#pragma once

#include "predict/transform.h"
#include "rows/dataset.h"

#define CLEAR_GAIN 3.0 /* the nats by which a choice must win on a sample */

/* Beside its sample, a trial has room for the suspected outliers. */
enum { TRIAL_ROWS = 256, TRIAL_CAPACITY = TRIAL_ROWS + MAX_OUTLIERS };

/* The first n_fitted rows are fitted, and the others only predicted. No two rows are the same. */
typedef struct {
    const Dataset *dataset;
    RowBlock rows;
    int64_t numbers[TRIAL_CAPACITY]; /* among the dataset's rows */
    int n_rows, n_fitted;
    struct TrialWork *work;
} Trial;

typedef struct {
    double log_evidence; /* in the target's own units; minus infinity if nothing could be fitted */
    bool has_noise;      /* that it can measure: it neither fits all but exactly nor interpolates */
    /* For each row, predicted from the other fitted rows, on the modelled scale: */
    double errors[TRIAL_CAPACITY]; /* the residual times the root of the row's weight */
    double z[TRIAL_CAPACITY];      /* its size in predictive sds */
} TrialFit;

bool trial_create(Trial *trial, const Dataset *dataset, Pool *pool, Error *error);

/* Puts these rows of the dataset just behind the fitted ones, from n_fitted up to *end, reading any
 * that the sample lacks. One that was left out before stays where it is. */
bool trial_leave_out(Trial *trial, const int64_t *numbers, int count, int *end, Error *error);

/* Each includes those before it. */
typedef enum { POLYNOMIALS_OF_INPUTS, POLYNOMIALS, ALL_MODELS } TrialModels;

/* The transform must take every fitted row. */
TrialFit trial_fit(Trial *trial, Transform transform, TrialModels models);
