#include "stage/residuals.h"

#include <math.h>

#define FALSE_ALARMS 1e-4 /* expected outliers in a job with Gaussian noise */

static void rank_row(ResidualSums *sums, WorstRow row) {
    for (int i = 0; i < WORST_ROWS; i++)
        if (row.z > sums->worst[i].z) {
            const WorstRow displaced = sums->worst[i];
            sums->worst[i] = row;
            row = displaced;
        }
}

void residuals_add(ResidualSums *sums, int64_t row, double weight, double residual, double slack,
                   double beta) {
    const double error = residual / slack, z = fabs(error) * sqrt(beta * weight * slack);
    sums->squared_error += weight * square(error);
    sums->sum_z += z;
    if (z > sums->worst[WORST_ROWS - 1].z)
        rank_row(sums, (WorstRow){(double)row, error, z});
}

void residuals_merge(ResidualSums *sums, const ResidualSums *other) {
    sums->squared_error += other->squared_error;
    sums->sum_z += other->sum_z;
    for (int i = 0; i < WORST_ROWS; i++)
        rank_row(sums, other->worst[i]);
}

/* An outlier inflates the fitted noise and so hides itself and its like. Each is therefore judged
 * against the noise of the rows that are less extreme than it. Subtracting z^2 gives that exactly
 * for the first row alone. Residuals are correlated, so for later rows it can leave nothing, and
 * the mean |z| of the lesser rows sets a floor. */
Diagnosis residuals_diagnose(const ResidualSums *sums, int64_t n_rows, bool beta_fitted) {
    const double n = (double)n_rows;
    Diagnosis diagnosis = {0};
    double share = n, lesser_z = sums->sum_z;
    for (int i = 0; i < WORST_ROWS && n - i > 3; i++) {
        WorstRow row = sums->worst[i];
        const double freedom = n - i - 2;
        share -= square(row.z);
        lesser_z -= row.z;
        const double least = i > 0 ? M_PI_2 * square(lesser_z) / (n - i - 1) : 0;
        if (beta_fitted)
            row.z *= sqrt(freedom / fmax(fmax(share, least), 1e-6 * n));
        diagnosis.outliers[i] = row;
        /* The tail of Student's t, to within a factor that is safely above 1. */
        const double tail = pow(1 + square(row.z) / freedom, -freedom / 2);
        if (row.z > MIN_OUTLIER_Z && n * tail < FALSE_ALARMS * row.z)
            diagnosis.n_outliers = i + 1;
        if (share <= 1e-6 * n)
            break;
    }
    return diagnosis;
}
