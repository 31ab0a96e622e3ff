/* The output of a FIT task: a detailed Fit; then the packed upper triangle of Posterior.root (with
 * room for M + 1 columns) or, if design_fits_rows, the model's ResidualSums; then the design's
 * context, if FIT finds it. */
#pragma once

#include "infer/posterior.h"
#include "stage/residuals.h"
#include "stage/stage.h"

/* Of `root` and `residuals`, only the one that it holds is set. */
typedef struct {
    Fit fit;
    double *root;
    ResidualSums *residuals;
    double *context;
} FitOutput;

FitOutput fit_output_view(const Job *job, int model, double *values);

/* The posterior of a fit, without its weights. The root comes from the pool; check it. */
Posterior fit_output_posterior(Pool *pool, const Job *job, const Fit *fit,
                               const double *packed_root);

/* Fits a model that reads the rows to a set of them, into one set of a record. A model without
 * columns fills in its table there: at the test rows, and at the training rows if they are scored.
 */
bool fit_to_rows(TaskRun *run, const RowSet *rows, Fit *record, int64_t set);

/* Of one model's leverages at all rows. */
double leverage_seconds(const Job *job, double order);
