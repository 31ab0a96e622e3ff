/* fit_model in one process, through LAPACK or in vector lanes. */
#pragma once

#include "infer/backend.h"
#include "infer/estimator/estimator.h"
#include "infer/posterior.h"
#include "linalg/batch.h"
#include "linalg/reduction.h"

typedef struct {
    Backend backend;
    FitSettings settings;
    const Problem *problem;
    Reduction *reduction;
    Batch batch;
    EstimatorWork estimators;
} Fitter;

/* For models of up to max_basis functions. Check the pool afterwards. */
Fitter fitter_new(Pool *pool, const FitSettings *settings, int max_basis);

/* Rough seconds of one fit from its factor, with every estimator. */
double fitter_seconds(const FitSettings *settings, double order, double n_rows);

/* What fit_model and fit_estimators take. It lasts until the next call. */
Backend *fitter_backend(Fitter *self, const Problem *problem);

/* Up to BATCH_SIZE sets, from `first` in the fit. The factors may be those of a larger model. */
marlik_status fitter_sets(Fitter *self, const Factor *factors, int count, Fit *fit, int64_t first);

/* A fit of one set, and its posterior, whose arrays come from the pool. */
marlik_status fit_with_posterior(Pool *pool, const FitSettings *settings, const Problem *problem,
                                 Fit *fit, Posterior *posterior);

/* Only the greatest evidence of a factor's first n_basis functions, whose rows are all that there
 * are. */
marlik_status factor_evidence(const FitSettings *settings, const Factor *factor, int n_basis,
                              double *log_evidence);
