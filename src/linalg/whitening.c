#include "linalg/whitening.h"

#include <cblas.h>
#include <string.h>

#include "base/status.h"
#include "linalg/dense.h"
#include "linalg/gram.h"
#include "linalg/triangle.h"

#define VIRTUAL_SCALE (2 * DBL_EPSILON)
#define PADDING 1e-11
#define LEAST_NORM 1e-130 /* stands in for that of a column of zeros */

static void set_diagonal(double *matrix, const double *diagonal, int64_t order) {
    memset(matrix, 0, sizeof(double) * order * order);
    for (int64_t j = 0; j < order; j++)
        matrix[j * order + j] = diagonal[j];
}

Whitening whitening_new(Pool *pool, int order) {
    const int64_t in_lanes = MAX_LANES * (triangle(order) + 2 * (int64_t)order);
    return (Whitening){
        factor_new_for(pool, order, order), POOL_NEW(pool, double, (int64_t)order *order),
        .work = POOL_NEW(pool, double, order > MAX_WHITENED_LANES_ORDER ? order : in_lanes)};
}

marlik_status whitening_start(Whitening *self, const double *packed, FactorWork *work) {
    const int order = self->base.order;
    factor_unpack(&self->base, packed);

    double *r = self->base.r, *rows = self->virtual_gram, *sizes = self->work;
    for (int j = 0; j < order; j++)
        sizes[j] = VIRTUAL_SCALE * fmax(cblas_dnrm2(j + 1, r + (int64_t)j * order, 1), LEAST_NORM);
    set_diagonal(rows, sizes, order);
    PASS(stack_triangles(r, order, rows, order, order, order, work));

    /* Their rows of Q are D R^-1. */
    set_diagonal(rows, sizes, order);
    dense_divide(dense_upper(rows, order, order), dense_upper(r, order, order));
    gram_of_triangle(rows, order);
    reverse_matrix(rows, order);
    return MARLIK_OK;
}

/* A'A gains PADDING R'R, which moves ln det(A'A + lambda I) by at most PADDING |R|^2 / lambda. */
void whitening_pad(Whitening *self, double lambda) {
    const int64_t order = self->base.order;
    double squares = 0;
    for (int64_t j = 1; j + 1 < order; j++)
        squares += square(cblas_dnrm2((int)j + 1, self->base.r + j * order, 1));
    self->is_padded = PADDING * squares < PENALISED_TOLERANCE * lambda;
    for (int64_t j = 0; self->is_padded && j < order; j++)
        self->virtual_gram[j * (order + 1)] += PADDING;
}

void whitening_apply(const Whitening *self, double *rows, int n_rows, int ld, double *q,
                     int stride) {
    const int order = self->base.order;
    dense_divide(dense_of(rows, n_rows, order, ld), dense_upper(self->base.r, order, order));
    for (int64_t i = 0; i < n_rows; i++)
        for (int64_t j = 0; j < order; j++)
            q[i * stride + j] = rows[j * ld + i];
}

bool whitening_is_accurate(const Whitening *self, const Factor *factor, double largest,
                           double smallest) {
    const double n = (double)factor->n_rows;
    const double limit = self->is_padded ? 100 / PADDING : gram_condition_limit(n, n / GRAM_PANEL);
    return factor->n_rows >= factor->order && MAX(largest, 1) < limit * smallest;
}

static bool whitened_factor(const Whitening *self, Factor *factor) {
    const int order = factor->order;
    double *u = factor->r, largest = 0;
    for (int64_t j = 0; j < order; j++) {
        for (int64_t i = 0; i <= j; i++)
            u[j * order + i] += self->virtual_gram[j * order + i];
        largest = MAX(largest, u[j * order + j]);
    }
    if (!dense_cholesky(dense_upper(u, order, order)) ||
        !whitening_is_accurate(self, factor, largest,
                               smallest_eigenvalue(u, order, order, self->work)))
        return false;
    const Span all = {0, order};
    FOR_PARTS (band, all, 256) { /* which skips most of the zeros below the diagonal */
        const int64_t corner = band.first * (order + 1);
        cblas_dtrmm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit,
                    (int)band.count, order - (int)band.first, 1, self->base.r + corner, order,
                    u + corner, order);
    }
    return true;
}

void whitening_factors(const Whitening *self, Factor *factors, int count, bool *trusted) {
    if (self->base.order <= MAX_WHITENED_LANES_ORDER)
        LANES_PICK(whitened_factors_in_lanes)(self, factors, count, trusted);
    else
        for (int i = 0; i < count; i++)
            trusted[i] = whitened_factor(self, &factors[i]);
}
