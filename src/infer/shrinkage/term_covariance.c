#include "infer/shrinkage/term_covariance.h"

#include <cblas.h>
#include <string.h>

#include "base/numbers.h"
#include "linalg/dense.h"

enum { PANEL_COLUMNS = 256 };

TermCovariance term_covariance_new(Pool *pool, int max_rows, int max_basis, int max_theta) {
    return (TermCovariance){
        .v = POOL_NEW(pool, double, max_basis + 1),
        .centre = POOL_NEW(pool, double, max_theta),
        .panel = POOL_NEW(pool, double, (int64_t)max_rows *PANEL_COLUMNS),
        .sum = POOL_NEW(pool, double, max_rows),
    };
}

static const double *column_of(const TermCovariance *self, int64_t j) {
    return self->problem.a + j * self->problem.lda;
}

/* The columns from `first` on, each times sqrt(v). Returns their number. */
static int load_panel(TermCovariance *self, int first) {
    const int n = self->problem.rows, count = MIN(PANEL_COLUMNS, self->problem.cols - first);
    for (int64_t j = 0; j < count; j++) {
        memcpy(self->panel + j * n, column_of(self, first + j), sizeof(double) * n);
        cblas_dscal(n, sqrt(self->v[first + j]), self->panel + j * n, 1);
    }
    return count;
}

static void fill(void *context, const double *theta, double *k) {
    TermCovariance *self = context;
    const int n = self->problem.rows;
    self->v[0] = 1;
    traits_variances(self->traits, theta, self->v + 1 - self->problem.first, self->centre);
    for (int first = 0; first < self->problem.cols; first += PANEL_COLUMNS) {
        const int count = load_panel(self, first);
        dense_square(dense_lower(k, n, n), first > 0 ? DENSE_ADD : DENSE_SET, 1,
                     dense_of(self->panel, n, count, n));
    }
}

/* With the diagonal of W halved, x'W x is twice x' tril(W) x, at half the cost. */
static void differentiate(void *context, double *w, const double *a, double *traces,
                          double *products) {
    TermCovariance *self = context;
    const TraitTable *traits = self->traits;
    const int n = self->problem.rows, size = traits->prior.size, skip = 1 - self->problem.first;
    double *whole_product = self->sum, whole_trace = 0;
    memset(traces, 0, sizeof(double) * size);
    memset(products, 0, sizeof(double) * n * size);
    memset(whole_product, 0, sizeof(double) * n);
    cblas_dscal(n, 0.5, w, n + 1);
    for (int first = skip; size > 0 && first < self->problem.cols; first += PANEL_COLUMNS) {
        const int count = MIN(PANEL_COLUMNS, self->problem.cols - first);
        dense_multiply(dense_of(self->panel, n, count, n), DENSE_SET, 2, dense_lower(w, n, n),
                       dense_of(column_of(self, first), n, count, self->problem.lda));
        for (int64_t j = first; j < first + count; j++) {
            const double *column = column_of(self, j), *image = self->panel + (j - first) * n;
            const double trace = self->v[j] * cblas_ddot(n, column, 1, image, 1);
            const double weight = self->v[j] * cblas_ddot(n, column, 1, a, 1);
            whole_trace += trace;
            cblas_daxpy(n, weight, column, 1, whole_product, 1);
            for (int64_t k = traits->start[j - skip]; k < traits->start[j - skip + 1]; k++) {
                const Trait trait = traits->traits[k];
                traces[trait.theta] += trait.times * trace;
                cblas_daxpy(n, trait.times * weight, column, 1, products + (int64_t)trait.theta * n,
                            1);
            }
        }
    }
    cblas_daxpy(size, -whole_trace, self->centre, 1, traces, 1);
    cblas_dger(CblasColMajor, n, size, -1, whole_product, 1, self->centre, 1, products, n);
}

CovarianceProvider term_covariance_of(TermCovariance *self, const Problem *problem,
                                      const TraitTable *traits) {
    self->problem = *problem;
    self->traits = traits;
    return (CovarianceProvider){self, traits->prior, fill, differentiate};
}

void term_covariance_weights(const TermCovariance *self, const double *dual, double *weights) {
    for (int j = 0; j < self->problem.cols; j++)
        weights[j] = self->v[j] * cblas_ddot(self->problem.rows, column_of(self, j), 1, dual, 1);
}

double term_covariance_seconds(double n_rows, double n_basis) {
    return n_basis * (2 * n_rows * (n_rows + 60) + 4000) / PEAK_RATE;
}
