/* From factors to the entries of a FitTable: the evidence fit and every estimator but LMS. */
#pragma once

#include "fit/estimator/estimator.h"
#include "linalg/batch.h"
#include "linalg/reduction.h"
#include "stage/fit_table.h"

typedef struct {
    const Job *job;
    bool raw; /* its columns may be graded */
    Reduction *reduction;
    Batch batch;
    EstimatorWork *estimators;
    double *search_work, *lambdas; /* lambdas: [n_estimators], 0 for all but ridge */
    marlik_fit_status *statuses;
} Fitter;

/* For a model and those nested in it. Check the pool afterwards. */
Fitter fitter_new(Pool *pool, const Job *job, int largest_model);

/* The full-data fit of a model, but for the weights of the evidence fit: the posterior has those.
 */
marlik_status fitter_full(Fitter *self, const Problem *problem, FitOutput *output);

/* Up to BATCH_SIZE replicates, from `first` in the table. */
marlik_status fitter_replicates(Fitter *self, const Factor *factors, int count, FitTable *table,
                                int64_t first);
