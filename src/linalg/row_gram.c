/* With A and b as in a Problem, the tridiagonal form of [0 b'; b AA'] is |b| and then T = B B',
 * where B is the rest of the chain. The ridge weights are A' (AA' + lambda)^-1 b. */
#include "linalg/row_gram.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"
#include "linalg/dense.h"
#include "linalg/reduction.h"
#include "linalg/triangle.h"

enum { PANEL = 16, TERMS_IN_A_STEP = 192 }; /* of dsytrd; of a sum in dense_square */

struct RowGram {
    int n_rows, n_basis;
    marlik_intercept intercept;
    double *rows;  /* under a flat intercept, Phi is centred */
    double *means; /* [n_basis] that were taken off */
    double *gram;  /* [n_rows x n_rows] lower */

    /* The last set. Without a flat intercept, place 0 is that of no row. */
    int size;
    int *places;
    double *roots;               /* of the weights */
    double *mirror, mirror_tau;  /* the reflector that turns `roots` into a multiple of e1 */
    double *matrix, *tau;        /* dsytrd's reflectors */
    double *middle, *beside;     /* the diagonals that it leaves */
    double *diagonal, *coupling; /* the chain */
    double *dual, *at_rows, *work;
};

RowGram *row_gram_new(Pool *pool, int n_rows, int n_basis) {
    const int64_t side = n_rows + 1;
    const RowGram parts = {
        n_rows,
        n_basis,
        .rows = POOL_NEW(pool, double, (int64_t)n_rows *factor_order(n_basis)),
        .means = POOL_NEW(pool, double, n_basis),
        .gram = POOL_NEW(pool, double, side *side),
        .places = POOL_NEW(pool, int, side),
        .roots = POOL_NEW(pool, double, side),
        .mirror = POOL_NEW(pool, double, side),
        .matrix = POOL_NEW(pool, double, side *side),
        .tau = POOL_NEW(pool, double, side),
        .middle = POOL_NEW(pool, double, side),
        .beside = POOL_NEW(pool, double, side),
        .diagonal = POOL_NEW(pool, double, side),
        .coupling = POOL_NEW(pool, double, side),
        .dual = POOL_NEW(pool, double, side),
        .at_rows = POOL_NEW(pool, double, side),
        .work = POOL_NEW(pool, double, PANEL *side),
    };
    return POOL_COPY(pool, parts);
}

double *row_gram_rows(RowGram *self) {
    return self->rows;
}

static bool is_flat(const RowGram *self) {
    return self->intercept == MARLIK_INTERCEPT_FLAT;
}

static int first_penalised(const RowGram *self) {
    return self->intercept != MARLIK_INTERCEPT_SHARED;
}

static Dense penalised_columns(const RowGram *self) {
    const int n = self->n_rows, first = first_penalised(self);
    return dense_of(self->rows + (int64_t)first * n, n, self->n_basis + 1 - first, n);
}

static const double *targets_of(const RowGram *self) {
    return self->rows + (int64_t)(self->n_basis + 1) * self->n_rows;
}

void row_gram_start(RowGram *self, marlik_intercept intercept) {
    const int n = self->n_rows;
    self->intercept = intercept;
    for (int64_t j = 0; is_flat(self) && j < self->n_basis; j++) {
        double *column = self->rows + (j + 1) * n;
        self->means[j] = cblas_ddot(n, self->rows, 1, column, 1) / n;
        cblas_daxpy(n, -self->means[j], self->rows, 1, column, 1);
    }
    dense_square(dense_lower(self->gram, n, n), DENSE_SET, 1, penalised_columns(self));
}

/* Fills `matrix` with the set's weighted Gram matrix, and `dual` with its weighted targets. */
static Totals gather(RowGram *self, const double *row_weights) {
    double sum = 0, sum_logs = 0;
    int size = !is_flat(self);
    for (int i = 0; i < self->n_rows; i++)
        if (row_weights[i] > 0) {
            sum += row_weights[i];
            sum_logs += log(row_weights[i]);
            self->places[size] = i;
            self->roots[size++] = sqrt(row_weights[i]);
        }
    self->size = size;
    for (int64_t j = 0; j < size; j++) {
        const double *column = self->gram + (int64_t)self->places[j] * self->n_rows;
        for (int i = (int)j; i < size; i++)
            self->matrix[j * size + i] = self->roots[j] * self->roots[i] * column[self->places[i]];
        self->dual[j] = self->roots[j] * targets_of(self)[self->places[j]];
    }
    Totals totals = totals_of(self->intercept, size - !is_flat(self), sum, sum_logs,
                              cblas_ddot(size, self->dual, 1, self->dual, 1));
    totals.centring = sum * cblas_ddot(self->n_basis, self->means, 1, self->means, 1);
    return totals;
}

static void reflect(const RowGram *self, double *y) {
    const double step = self->mirror_tau * cblas_ddot(self->size, self->mirror, 1, y, 1);
    cblas_daxpy(self->size, -step, self->mirror, 1, y, 1);
}

/* Afterwards place 0 belongs to the constant, and the others are centred. */
static marlik_status set_constant_apart(RowGram *self) {
    const int n = self->size;
    double *v = memcpy(self->mirror, self->roots, sizeof(double) * n), *p = self->work;
    PASS_LAPACK(LAPACKE_dlarfg_work(n, v, v + 1, 1, &self->mirror_tau));
    v[0] = 1;
    reflect(self, self->dual);
    cblas_dsymv(CblasColMajor, CblasLower, n, self->mirror_tau, self->matrix, n, v, 1, 0, p, 1);
    cblas_daxpy(n, -self->mirror_tau / 2 * cblas_ddot(n, p, 1, v, 1), v, 1, p, 1);
    cblas_dsyr2(CblasColMajor, CblasLower, n, -1, v, 1, p, 1, self->matrix, n);
    return MARLIK_OK;
}

/* False unless T is well conditioned, with `largest` among its eigenvalues. */
static bool find_chain(RowGram *self, double largest, double limit) {
    const int length = self->size - 1;
    double *d = self->diagonal, *e = self->coupling, per_condition = 0;
    for (int j = 1; j <= length; j++) {
        e[j - 1] = self->middle[j];
        d[j] = j < length ? self->beside[j] : 0;
        largest = fmax(largest, e[j - 1] + fabs(d[j]) + (j > 1 ? fabs(d[j - 1]) : 0));
    }
    if (LAPACKE_dpttrf_work(length, e, d + 1) != 0 ||
        LAPACKE_dptcon_work(length, e, d + 1, largest, &per_condition, self->work) != 0)
        return false;
    d[0] = self->beside[0];
    for (int j = 0; j < length; j++) {
        e[j] = sqrt(e[j]);
        d[j + 1] *= e[j];
    }
    return per_condition * limit > 1;
}

marlik_status row_gram_reduce(RowGram *self, const double *row_weights, Spectrum *spectrum,
                              bool *trusted) {
    Totals totals = gather(self, row_weights);
    const int n = self->size;
    *trusted = n > 1;
    if (!*trusted)
        return MARLIK_OK;
    if (is_flat(self))
        PASS(set_constant_apart(self));
    const double of_constant = self->matrix[0];
    totals.centring += of_constant;
    memcpy(self->matrix, self->dual, sizeof(double) * n);
    PASS_LAPACK(LAPACKE_dsytrd_work(LAPACK_COL_MAJOR, 'L', n, self->matrix, n, self->middle,
                                    self->beside, self->tau, self->work, PANEL * n));
    const double n_steps = ceil((double)self->n_basis / TERMS_IN_A_STEP);
    *trusted = find_chain(self, of_constant, gram_condition_limit(totals.n, n_steps));
    *spectrum = (Spectrum){SPECTRUM_CHAIN, n - 1, self->diagonal, self->coupling, totals, 0};
    return MARLIK_OK;
}

/* `dual` becomes (AA' + lambda)^-1 b, among the set's weighted rows. */
static marlik_status solve_dual(RowGram *self, double lambda) {
    const int n = self->size;
    double *y = memset(self->dual, 0, sizeof(double) * n), *d = self->work, *e = d + n;
    if (isinf(lambda))
        return MARLIK_OK;
    for (int j = 1; j < n; j++)
        d[j] = self->middle[j] + lambda;
    memcpy(e, self->beside, sizeof(double) * (n - 1));
    y[1] = e[0];
    PASS_LAPACK(LAPACKE_dptsv_work(LAPACK_COL_MAJOR, n - 1, 1, d + 1, e + 1, y + 1, n));
    apply_reflectors(self->matrix + 1, n, self->tau, n - 1, y + 1, n - 1);
    if (is_flat(self))
        reflect(self, y);
    return MARLIK_OK;
}

marlik_status row_gram_weights(RowGram *self, double lambda, double *weights) {
    PASS(solve_dual(self, lambda));
    const Dense a = penalised_columns(self);
    double *y = memset(self->at_rows, 0, sizeof(double) * a.rows);
    for (int j = !is_flat(self); j < self->size; j++)
        y[self->places[j]] = self->roots[j] * self->dual[j];
    weights[0] = 0;
    double *w = weights + first_penalised(self);
    cblas_dgemv(CblasColMajor, CblasTrans, a.rows, a.cols, 1, a.values, a.rows, y, 1, 0, w, 1);
    if (!is_flat(self))
        return MARLIK_OK;

    double *fitted = self->work, sum = 0, sum_residuals = 0;
    cblas_dsymv(CblasColMajor, CblasLower, a.rows, 1, self->gram, a.rows, y, 1, 0, fitted, 1);
    for (int j = 0; j < self->size; j++) {
        const int row = self->places[j];
        sum += square(self->roots[j]);
        sum_residuals += square(self->roots[j]) * (targets_of(self)[row] - fitted[row]);
    }
    weights[0] = sum_residuals / sum - cblas_ddot(a.cols, self->means, 1, w, 1);
    return MARLIK_OK;
}
