/* What the leave-one-out residuals of one model say: their mean square, and the worst rows. */
#pragma once

#include "stage/job.h"

#define MIN_OUTLIER_Z 5.0
enum { WORST_ROWS = 5 };

typedef struct {
    double row, error; /* the target less its prediction from the other rows */
    double z;          /* |error| in standard deviations */
} WorstRow;

/* Only doubles, so that it can stand in a payload. Starts as zeros. */
typedef struct {
    double squared_error;       /* sum of c error^2 */
    WorstRow worst[WORST_ROWS]; /* by decreasing z */
    double sum_z;
} ResidualSums;

/* `residual` is the row's t - y under the full fit, and `slack` is 1 - leverage. */
void residuals_add(ResidualSums *sums, int64_t row, double weight, double residual, double slack,
                   double beta);
void residuals_merge(ResidualSums *sums, const ResidualSums *other);

typedef struct {
    int n_outliers; /* rows too far out to be chance */
    WorstRow outliers[WORST_ROWS];
} Diagnosis;

/* n_rows is less 1 under a flat intercept. */
Diagnosis residuals_diagnose(const ResidualSums *sums, int64_t n_rows, bool beta_fitted);
