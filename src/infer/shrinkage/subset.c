#include "infer/shrinkage/subset.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"

/* A column's squared norm outside the subset's span is updated by subtraction. It may be rounding
 * error below these shares of its whole squared norm, after and before centring. */
#define LEAST_FREE_SHARE 1e-12
#define LEAST_CENTRED_SHARE 1e-26

Subset subset_new(Pool *pool, int max_rows, int max_cols, int capacity) {
    return (Subset){
        .capacity = capacity,
        .columns = POOL_NEW(pool, int, capacity),
        .weights = POOL_NEW(pool, double, capacity),
        .variances = POOL_NEW(pool, double, capacity),
        .free_norms = POOL_NEW(pool, double, max_cols),
        .products = POOL_NEW(pool, double, max_cols),
        .least_norms = POOL_NEW(pool, double, max_cols),
        .overlaps = POOL_NEW(pool, double, max_cols),
        .q = POOL_NEW(pool, double, (int64_t)max_rows *capacity),
        .residual = POOL_NEW(pool, double, max_rows),
        .root = POOL_NEW(pool, double, (int64_t)capacity *capacity),
        .reduced = POOL_NEW(pool, double, capacity),
        .work = POOL_NEW(pool, double, 2 * capacity),
    };
}

static void multiply_columns(const Problem *problem, const double *vector, double *products) {
    memset(products, 0, sizeof(double) * problem->cols);
    cblas_dgemv(CblasColMajor, CblasTrans, problem->rows, problem->cols, 1, problem->a,
                problem->lda, vector, 1, 0, products, 1);
}

static double error_of_residual(const Subset *self) {
    return self->problem.rest +
           cblas_ddot(self->problem.rows, self->residual, 1, self->residual, 1);
}

void subset_start(Subset *self, const Problem *problem) {
    self->problem = *problem;
    self->size = 0;
    self->log_det = 0;
    memcpy(self->residual, problem->b, sizeof(double) * problem->rows);
    self->error = error_of_residual(self);
    multiply_columns(problem, problem->b, self->products);
    for (int64_t j = 0; j < problem->cols; j++) {
        const double *column = problem->a + j * problem->lda;
        const double norm = cblas_ddot(problem->rows, column, 1, column, 1);
        const double centring = problem->intercept == MARLIK_INTERCEPT_FLAT ? column[-1] : 0;
        self->least_norms[j] = LEAST_FREE_SHARE * norm + LEAST_CENTRED_SHARE * square(centring);
        self->free_norms[j] = norm > self->least_norms[j] ? norm : 0;
    }
}

/* Gram-Schmidt, twice. Returns the norm that is left, and the coefficients in `along`. */
static double orthogonalise(Subset *self, double *vector, double *along) {
    const int rows = self->problem.rows, size = self->size;
    double *again = self->work + self->capacity;
    for (int pass = 0; size > 0 && pass < 2; pass++) {
        double *found = pass == 0 ? along : again;
        cblas_dgemv(CblasColMajor, CblasTrans, rows, size, 1, self->q, rows, vector, 1, 0, found,
                    1);
        cblas_dgemv(CblasColMajor, CblasNoTrans, rows, size, -1, self->q, rows, found, 1, 1, vector,
                    1);
    }
    cblas_daxpy(size, 1, again, 1, along, 1);
    return cblas_dnrm2(rows, vector, 1);
}

/* U gains the column (-U along, 1) / norm. */
static void grow_root(Subset *self, const double *along, double norm, double explained) {
    const int size = self->size, ld = self->capacity;
    double *column = self->root + (int64_t)size * ld;
    for (int64_t i = 0; i < size; i++) {
        column[i] = -along[i] / norm;
        self->root[i * ld + size] = 0;
    }
    cblas_dtrmv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, size, self->root, ld, column,
                1);
    column[size] = 1 / norm;
    self->weights[size] = self->variances[size] = 0;
    self->reduced[size] = explained;
    for (int i = 0; i <= size; i++) {
        self->weights[i] += column[i] * explained;
        self->variances[i] += square(column[i]);
    }
}

bool subset_add(Subset *self, int column) {
    const Problem *problem = &self->problem;
    const int rows = problem->rows;
    double *q = self->q + (int64_t)self->size * rows;
    memcpy(q, problem->a + (int64_t)column * problem->lda, sizeof(double) * rows);
    const double norm = orthogonalise(self, q, self->work);
    self->free_norms[column] = 0;
    if (!(square(norm) > self->least_norms[column] / 2))
        return false;
    cblas_dscal(rows, 1 / norm, q, 1);
    const double explained = cblas_ddot(rows, q, 1, self->residual, 1);
    cblas_daxpy(rows, -explained, q, 1, self->residual, 1);
    grow_root(self, self->work, norm, explained);
    self->columns[self->size++] = column;
    self->error = error_of_residual(self);
    self->log_det += 2 * log(norm);

    multiply_columns(problem, q, self->overlaps);
    cblas_daxpy(problem->cols, -explained, self->overlaps, 1, self->products, 1);
    for (int j = 0; j < problem->cols; j++) {
        const double left = self->free_norms[j] - square(self->overlaps[j]);
        self->free_norms[j] = left > self->least_norms[j] ? left : 0;
    }
    return true;
}

/* A reflection of U and y gathers the term's row of U in the last column. Dropping that column then
 * fixes its weight at 0. */
void subset_remove(Subset *self, int position) {
    const int size = self->size, last = size - 1, ld = self->capacity;
    double *u = self->root, *mirror = self->work, *image = self->work + ld;
    cblas_dcopy(size, u + position, ld, mirror, 1);
    const double norm = cblas_dnrm2(size, mirror, 1);
    mirror[last] += copysign(norm, mirror[last]);
    const double scale = -1 / (norm * fabs(mirror[last]));
    cblas_dgemv(CblasColMajor, CblasNoTrans, size, size, 1, u, ld, mirror, 1, 0, image, 1);
    cblas_dger(CblasColMajor, size, last, scale, image, 1, mirror, 1, u, ld);
    cblas_daxpy(size, scale * cblas_ddot(size, mirror, 1, self->reduced, 1), mirror, 1,
                self->reduced, 1);
    self->error += square(self->reduced[last]);
    self->log_det += 2 * log(norm);

    self->columns[position] = self->columns[last];
    self->size = last;
    memset(self->weights, 0, sizeof(double) * last);
    memset(self->variances, 0, sizeof(double) * last);
    for (int64_t j = 0; j < last; j++) {
        double *column = u + j * ld;
        column[position] = column[last];
        for (int i = 0; i < last; i++) {
            self->weights[i] += column[i] * self->reduced[j];
            self->variances[i] += square(column[i]);
        }
    }
}
