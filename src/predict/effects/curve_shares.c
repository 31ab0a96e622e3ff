#include "predict/effects/curve_shares.h"

typedef double Sums[MAX_COMPONENTS][MAX_COMPONENTS];

typedef struct {
    Sums variance, main, total;
} ShareSums;

static void take_sums(int count, double *const *means, int64_t place, ShareSums *sums) {
    const int64_t n = CURVE_SHARE_POINTS;
    double centres[MAX_COMPONENTS] = {0};
    for (int k = 0; k < count; k++) {
        for (int64_t i = 0; i < 2 * n; i++)
            centres[k] += means[k][i] - means[k][0];
        centres[k] = means[k][0] + centres[k] / (2.0 * CURVE_SHARE_POINTS);
    }
    for (int64_t i = 0; i < n; i++) {
        double a[MAX_COMPONENTS], b[MAX_COMPONENTS], change[MAX_COMPONENTS];
        for (int k = 0; k < count; k++) {
            a[k] = means[k][i] - centres[k];
            b[k] = means[k][n + i] - centres[k];
            change[k] = means[k][(place + 2) * n + i] - means[k][i];
        }
        for (int k = 0; k < count; k++)
            for (int l = 0; l < count; l++) {
                sums->variance[k][l] += (a[k] * a[l] + b[k] * b[l]) / 2;
                sums->main[k][l] += b[k] * change[l];
                sums->total[k][l] += change[k] * change[l] / 2;
            }
    }
}

static double trace(Sums sums, int count) {
    double sum = 0;
    for (int k = 0; k < count; k++)
        sum += sums[k][k];
    return sum;
}

static double quadratic(Sums sums, const double *v, int count) {
    double sum = 0;
    for (int k = 0; k < count; k++)
        for (int l = 0; l < count; l++)
            sum += v[k] * sums[k][l] * v[l];
    return sum;
}

/* Turns the two sums into shares, with 0 <= main <= total <= 1. */
static void divide(double variance, double *main, double *total) {
    *total = variance > 0 ? fmin(fmax(*total / variance, 0), 1) : NAN;
    *main = variance > 0 ? fmin(fmax(*main / variance, 0), *total) : NAN;
}

void curve_shares(const Components *components, double *const *means, int place,
                  CurveShares *shares) {
    const int count = components->count;
    ShareSums sums = {0};
    take_sums(count, means, place, &sums);
    const double variance = trace(sums.variance, count);
    shares->main = trace(sums.main, count);
    shares->total = trace(sums.total, count);
    divide(variance, &shares->main, &shares->total);
    for (int k = 0; k < count; k++)
        shares->weights[k] = sums.variance[k][k] / variance;
    for (int j = 0; j < components->n_targets; j++) {
        double v[MAX_COMPONENTS];
        for (int k = 0; k < count; k++)
            v[k] = components_loadings(components, k)[j];
        shares->main_along[j] = quadratic(sums.main, v, count);
        shares->total_along[j] = quadratic(sums.total, v, count);
        const double own = quadratic(sums.variance, v, count);
        shares->variance_along[j] = own / CURVE_SHARE_POINTS;
        divide(own, &shares->main_along[j], &shares->total_along[j]);
    }
}
