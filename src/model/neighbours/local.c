#include "model/neighbours/local.h"

#include <cblas.h>
#include <float.h>

#include "linalg/dense.h"
#include "linalg/rates.h"

/* Three more rows of the matrix, which factoring turns into L^-1 times each. */
enum { CROSS, ONES, TARGETS, N_EXTRAS };
#define EXTRA_DIAGONAL 1e300 /* keeps it positive definite */

enum { MAX_FACTOR_ATTEMPTS = 12 };

/* Columns a power of two apart would fight over the same cache sets. */
static int64_t leading_dimension(int count) {
    return round_up(count + N_EXTRAS, 2 * MAX_LANES) + MAX_LANES;
}

LocalFit local_fit_new(Pool *pool, NearProcess *process, int n_inputs, int max_count) {
    const int64_t size = leading_dimension(max_count) * (max_count + N_EXTRAS);
    return (LocalFit){process,
                      .rows = POOL_NEW(pool, int, max_count),
                      .points = points_new(pool, max_count + 1, n_inputs),
                      .noise = POOL_NEW(pool, double, max_count),
                      .root = POOL_NEW(pool, double, size),
                      .whitened = POOL_NEW(pool, double, (int64_t)N_EXTRAS *max_count)};
}

static double *column_of(const LocalFit *self, int column) {
    return self->whitened + (int64_t)column * self->count;
}

static double dot(const LocalFit *self, int first, int second) {
    return cblas_ddot(self->count, column_of(self, first), 1, column_of(self, second), 1);
}

/* The point is the last of self->points, so its covariances fill the first extra row. */
static void fill(const LocalFit *self, double jitter) {
    const int64_t n = self->count, ld = leading_dimension(self->count);
    covariance_among(&self->process->covariance, &self->points, self->root, ld);
    for (int64_t j = 0; j < n; j++) {
        double *column = self->root + j * ld;
        column[j] += self->noise[j] + jitter;
        column[n + ONES] = 1;
        column[n + TARGETS] = row_view_target(&self->process->rows, self->rows[j]);
    }
    for (int64_t j = n; j < n + N_EXTRAS; j++)
        for (int64_t i = j; i < n + N_EXTRAS; i++)
            self->root[j * ld + i] = i == j ? EXTRA_DIAGONAL : 0;
}

/* A lambda that suits the terms can be below the rounding of more rows, and is then raised. */
static bool whiten(const LocalFit *self) {
    const int n = self->count, ld = (int)leading_dimension(n);
    const double rounding = 8 * DBL_EPSILON * n * covariance_at_zero(&self->process->covariance);
    double jitter = 0;
    for (int attempt = 0; attempt < MAX_FACTOR_ATTEMPTS; attempt++) {
        fill(self, jitter);
        jitter = fmax(10 * jitter, rounding);
        if (!dense_cholesky(dense_transposed(dense_lower(self->root, n + N_EXTRAS, ld))))
            continue;
        for (int extra = 0; extra < N_EXTRAS; extra++)
            cblas_dcopy(n, self->root + n + extra, ld, column_of(self, extra), 1);
        return true;
    }
    return false;
}

LocalPrediction local_predict(LocalFit *self, const Points *point, Eligible eligible, int count) {
    const NearProcess *process = self->process;
    const int n = self->count = tree_find(process->tree, point, eligible, count, self->rows);
    row_view_points(&process->rows, self->rows, n, &self->points);
    points_append(&self->points, point, NULL, 1);
    for (int i = 0; i < n; i++)
        self->noise[i] = process->lambda / row_view_weight(&process->rows, self->rows[i]);
    if (n == 0 || !whiten(self))
        return (LocalPrediction){NAN, NAN};
    const double unmatched = 1 - dot(self, CROSS, ONES);
    const double left = covariance_at_zero(&process->covariance) - dot(self, CROSS, CROSS);
    self->pull = unmatched / (dot(self, ONES, ONES) + process->firmness);
    return (LocalPrediction){dot(self, CROSS, TARGETS) + self->pull * dot(self, ONES, TARGETS),
                             fmax(left + self->pull * unmatched, 0) / process->lambda};
}

LocalPrediction local_predict_row(LocalFit *self, int row, Eligible eligible, int count) {
    NearProcess *process = self->process;
    row_view_points(&process->given, &row, 1, &process->point);
    eligible.except = process->rows.sites ? sites_find(&process->sites, &process->given, row) : row;
    if (!process->rows.sites || process->rows.sites[eligible.except].count == 1)
        return local_predict(self, &process->point, eligible, count);
    Site *site = &process->sites.sites[eligible.except];
    const Site whole = *site;
    site_remove_row(site, &process->given, row);
    eligible.except = -1;
    const LocalPrediction found = local_predict(self, &process->point, eligible, count);
    *site = whole;
    return found;
}

void local_weights(const LocalFit *self, double *weights) {
    for (int i = 0; i < self->count; i++)
        weights[i] = column_of(self, CROSS)[i] + self->pull * column_of(self, ONES)[i];
    cblas_dtrsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, self->count, self->root,
                (int)leading_dimension(self->count), weights, 1);
}

double local_seconds(const Covariance *covariance, int count) {
    const double n = count;
    return tree_find_seconds(covariance->n_inputs, count) +
           n * n / 2 * covariance_seconds(covariance) + level_3_seconds(n * n * n / 3, n, 150);
}
