#include "stage/residuals.h"

#include <math.h>

enum { MIN_BIN_ROWS = 15 };
#define FALSE_ALARMS 1e-4 /* expected outliers in a job with Gaussian noise */
#define MIN_SPREAD_RATIO 2.5

static void rank_row(ResidualSums *sums, WorstRow row) {
    for (int i = 0; i < WORST_ROWS; i++)
        if (row.z > sums->worst[i].z) {
            const WorstRow displaced = sums->worst[i];
            sums->worst[i] = row;
            row = displaced;
        }
}

/* Equal parts of the range would leave nearly every row of a skewed column in the first. */
static void add_to_bin(ResidualSums *sums, int axis, double value, double min, double mean,
                       double max, double z) {
    const int bin = (2 * value >= min + mean) + (value >= mean) + (2 * value >= mean + max);
    sums->bin_rows[axis][bin] += 1;
    sums->bin_z[axis][bin] += z;
}

void residuals_add(ResidualSums *sums, const Job *job, const RowBlock *block, int64_t i,
                   int64_t row, double residual, double slack, double beta) {
    const Dataset *dataset = &job->dataset;
    const double weight = block->weights[i], error = residual / slack;
    const double z = fabs(error) * sqrt(beta * weight * slack);
    sums->squared_error += weight * square(error);
    if (z > sums->worst[WORST_ROWS - 1].z)
        rank_row(sums, (WorstRow){(double)row, error, z});
    add_to_bin(sums, 0, block->t[i] - residual + job_origin(job), dataset->target.scale.min,
               dataset->target.scale.mean, dataset->target.scale.max, z);
    for (int input = 0; input < MIN(dataset->n_inputs, SPREAD_AXES - 1); input++)
        add_to_bin(sums, 1 + input, block->x[input * block->capacity + i],
                   dataset->inputs[input].scale.min, dataset->inputs[input].scale.mean,
                   dataset->inputs[input].scale.max, z);
}

void residuals_merge(ResidualSums *sums, const ResidualSums *other) {
    sums->squared_error += other->squared_error;
    for (int i = 0; i < WORST_ROWS; i++)
        rank_row(sums, other->worst[i]);
    for (int axis = 0; axis < SPREAD_AXES; axis++)
        for (int bin = 0; bin < SPREAD_BINS; bin++) {
            sums->bin_rows[axis][bin] += other->bin_rows[axis][bin];
            sums->bin_z[axis][bin] += other->bin_z[axis][bin];
        }
}

/* An outlier inflates the fitted noise and so hides itself and its like. Each is therefore judged
 * against the noise of the rows that are less extreme than it. Subtracting z^2 gives that exactly
 * for the first row alone. Residuals are correlated, so for later rows it can leave nothing, and
 * the mean |z| of the lesser rows sets a floor. */
static void find_outliers(const ResidualSums *sums, double n, bool beta_fitted,
                          Diagnosis *diagnosis) {
    double share = n, lesser_z = 0;
    for (int bin = 0; bin < SPREAD_BINS; bin++)
        lesser_z += sums->bin_z[0][bin];
    for (int i = 0; i < WORST_ROWS && n - i > 3; i++) {
        WorstRow row = sums->worst[i];
        const double freedom = n - i - 2;
        share -= square(row.z);
        lesser_z -= row.z;
        const double least = i > 0 ? M_PI_2 * square(lesser_z) / (n - i - 1) : 0;
        if (beta_fitted)
            row.z *= sqrt(freedom / fmax(fmax(share, least), 1e-6 * n));
        diagnosis->outliers[i] = row;
        /* The tail of Student's t, to within a factor that is safely above 1. */
        const double tail = pow(1 + square(row.z) / freedom, -freedom / 2);
        if (row.z > MIN_OUTLIER_Z && n * tail < FALSE_ALARMS * row.z)
            diagnosis->n_outliers = i + 1;
        if (share <= 1e-6 * n)
            break;
    }
}

static double spread_ratio(const double *rows, const double *sum_z) {
    int widest = -1, narrowest = -1;
    double spread[SPREAD_BINS] = {0};
    for (int bin = 0; bin < SPREAD_BINS; bin++) {
        if (rows[bin] < MIN_BIN_ROWS)
            continue;
        spread[bin] = sum_z[bin] / rows[bin];
        widest = widest < 0 || spread[bin] > spread[widest] ? bin : widest;
        narrowest = narrowest < 0 || spread[bin] < spread[narrowest] ? bin : narrowest;
    }
    if (widest == narrowest || spread[narrowest] <= 0)
        return 1;
    /* The mean of k absolute normal values has a relative sd of 0.76 / sqrt(k). */
    const double ratio = spread[widest] / spread[narrowest];
    const double chance = 4 * 0.76 * sqrt(1 / rows[widest] + 1 / rows[narrowest]);
    return ratio > MIN_SPREAD_RATIO && log(ratio) > chance ? ratio : 1;
}

Diagnosis residuals_diagnose(const ResidualSums *sums, int64_t n, bool beta_fitted) {
    Diagnosis diagnosis = {.spread_ratio = 1, .spread_input = -1};
    find_outliers(sums, (double)n, beta_fitted, &diagnosis);
    for (int axis = 0; axis < SPREAD_AXES; axis++) {
        const double ratio = spread_ratio(sums->bin_rows[axis], sums->bin_z[axis]);
        if (ratio > diagnosis.spread_ratio) {
            diagnosis.spread_ratio = ratio;
            diagnosis.spread_input = axis - 1;
        }
    }
    return diagnosis;
}
