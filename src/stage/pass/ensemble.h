/* The curves of the best model's replicates on generated data, as in Figure 3.5. */
#pragma once

#include "stage/job.h"

enum { ENSEMBLE_CURVES = 20 };

/* The best model's replicates at the evaluation points. Fit 0 is the evidence fit, and fit 1 + e is
 * estimator e. NULL unless the data are generated and there are replicates. */
typedef struct {
    int n_curves;
    double *mean;   /* [fit][EVALUATION_POINTS] */
    double *curves; /* [fit][n_curves][EVALUATION_POINTS] */
} Ensemble;

/* All that the curves need of a model's replicates, small enough to keep until the best model is
 * known: for each fit, the mean weights and then the first replicates'. From the pool. */
double *ensemble_weights(Pool *pool, const Job *job, int model, const Fit *replicates);

/* How many values that is; 0 unless the data are generated. */
int64_t ensemble_weights_size(const Job *job, int model);

bool ensemble_create(Pool *pool, const Job *job, int model, const double *context,
                     const double *weights, Ensemble *ensemble, Error *error);
