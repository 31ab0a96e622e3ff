/* What the leave-one-out residuals of one model say: their mean square, the worst rows, and whether
 * their spread is constant. */
#pragma once

#include "stage/job.h"

#define MIN_OUTLIER_Z 5.0
enum { WORST_ROWS = 5, SPREAD_BINS = 4, SPREAD_AXES = 17 };

typedef struct {
    double row, error; /* the target less its prediction from the other rows */
    double z;          /* |error| in standard deviations */
} WorstRow;

/* Only doubles, so that it can stand in a payload. Starts as zeros. */
typedef struct {
    double squared_error;       /* sum of c error^2 */
    WorstRow worst[WORST_ROWS]; /* by decreasing z */
    /* Rows and their sum of z, along the fitted value (axis 0) and each of the first inputs. The
     * bins are the halves of the range on either side of the mean. */
    double bin_rows[SPREAD_AXES][SPREAD_BINS], bin_z[SPREAD_AXES][SPREAD_BINS];
} ResidualSums;

/* Adds row i of the block, which is row `row` of the data. `residual` is t - y under the full fit,
 * and `slack` is 1 - leverage. */
void residuals_add(ResidualSums *sums, const Job *job, const RowBlock *block, int64_t i,
                   int64_t row, double residual, double slack, double beta);
void residuals_merge(ResidualSums *sums, const ResidualSums *other);

typedef struct {
    int n_outliers; /* rows too far out to be chance */
    WorstRow outliers[WORST_ROWS];
    double spread_ratio; /* the widest part's spread over the narrowest's, or 1 if chance explains
                            it */
    int spread_input;    /* along this input, or -1 for the fitted value */
} Diagnosis;

/* n is the rows, less 1 under a flat intercept. */
Diagnosis residuals_diagnose(const ResidualSums *sums, int64_t n, bool beta_fitted);
