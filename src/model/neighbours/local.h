/* The prediction at one point: that of the exact process on its nearest rows. */
#pragma once

#include "model/neighbours/near_process.h"

typedef struct {
    NearProcess *process; /* with all its rows planted */
    int count;            /* of the last fit's neighbours */
    int *rows;            /* those */
    Points points;        /* those, and then the point itself */
    double *noise;        /* [count] their variances */
    double *root;         /* L, with L L' their covariance */
    double *whitened;     /* L^-1 times each of: their covariances with the point, 1 and t */
    double pull;          /* how much of L^-1 1 the weights take, for the sake of w0 */
} LocalFit;

/* Only allocates. */
LocalFit local_fit_new(Pool *pool, NearProcess *process, int n_inputs, int max_count);

typedef struct {
    double mean;
    double leverage; /* beta times the variance of the mean */
} LocalPrediction;

/* At the first of the points. NaN if one of its inputs is not finite. */
LocalPrediction local_predict(LocalFit *self, const Points *point, Eligible eligible, int count);

/* The same at one of the given rows, from the others that are eligible. */
LocalPrediction local_predict_row(LocalFit *self, int row, Eligible eligible, int count);

/* Each neighbour's weight in the last mean. */
void local_weights(const LocalFit *self, double *weights);

double local_seconds(const Covariance *covariance, int count);
