#include "infer/shrinkage/rotated_rows.h"

#include <cblas.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"

enum { BLOCK_ROWS = 256 };

RotatedRows rotated_from_factor(const Factor *factor, int n_basis) {
    const int order = factor->order, height = (int)MIN(n_basis + 1, factor->n_rows);
    const double *target = factor->r + (int64_t)(order - 1) * order;
    return (RotatedRows){
        .height = height,
        .n_basis = n_basis,
        .ld = order,
        .columns = factor->r,
        .target = target,
        .rest = cblas_ddot(order - height, target + height, 1, target + height, 1),
        .n_rows = factor->n_rows,
        .sum_log_weights = factor->sum_log_weights,
        .factor = factor,
    };
}

/* The reflection that takes the unit vector u, along sqrt(c), to the first axis. The column's
 * first value is subtracted beforehand, so that a constant column leaves exact zeros. */
static void reflect(const double *source, const RowTargets *rows, const double *u, double norm,
                    double *column) {
    int height = 0;
    for (int i = 0; i < rows->count; i++)
        if (weight_of_row(rows, i) > 0)
            column[height++] = source[i];
    const double first = column[0];
    for (int i = 0; i < height; i++)
        column[i] = (column[i] - first) * u[i] * norm;
    const double along = cblas_ddot(height, u, 1, column, 1);
    cblas_daxpy(height, -(along + column[0]) / (1 + u[0]), u, 1, column, 1);
    column[0] = along + first * norm;
}

RotatedRows rotated_from_rows(const double *phi, int64_t ld, int n_basis, const RowTargets *rows,
                              double *values) {
    RotatedRows self = {.n_basis = n_basis, .columns = values};
    for (int i = 0; i < rows->count; i++) {
        if (weight_of_row(rows, i) > 0) {
            values[self.height++] = sqrt(weight_of_row(rows, i));
            self.sum_log_weights += log(weight_of_row(rows, i));
        }
    }
    const int64_t height = self.n_rows = self.ld = self.height;
    const double norm = cblas_dnrm2(self.height, values, 1);
    cblas_dscal(self.height, 1 / norm, values, 1);
    for (int64_t j = 0; j <= n_basis; j++)
        reflect(j < n_basis ? phi + j * ld : rows->targets, rows, values, norm,
                values + (j + 1) * height);
    memset(values, 0, sizeof(double) * height);
    values[0] = norm;
    self.target = values + (n_basis + 1) * height;
    return self;
}

Problem rotated_problem(const RotatedRows *self, marlik_intercept intercept) {
    const int first_row = intercept == MARLIK_INTERCEPT_FLAT;
    const int first = intercept != MARLIK_INTERCEPT_SHARED;
    const double squares = self->rest + cblas_ddot(self->height, self->target, 1, self->target, 1);
    return (Problem){
        .factor = self->factor,
        .intercept = intercept,
        .n_basis = self->n_basis,
        .first = first,
        .rows = self->height - first_row,
        .cols = self->n_basis + 1 - first,
        .a = self->columns + (int64_t)first * self->ld + first_row,
        .lda = self->ld,
        .b = self->target + first_row,
        .rest = self->rest,
        .totals = totals_of(intercept, self->n_rows, square(self->columns[0]),
                            self->sum_log_weights, squares),
    };
}

FactorMaker factor_maker_new(Pool *pool, int order) {
    return (FactorMaker){POOL_NEW(pool, double, (int64_t)BLOCK_ROWS *order),
                         factor_work_new(pool, order)};
}

marlik_status factor_of_terms(FactorMaker *maker, const RotatedRows *rows, const int *terms,
                              int n_terms, const double *scales, Factor *factor) {
    const int order = factor->order = factor_order(n_terms);
    factor_clear(factor);
    for (int first = 0; first < rows->height; first += BLOCK_ROWS) {
        const int count = MIN(BLOCK_ROWS, rows->height - first);
        memcpy(maker->block, rows->columns + first, sizeof(double) * count);
        for (int j = 0; j < n_terms; j++) {
            const int64_t term = terms ? terms[j] : j;
            const double *column = rows->columns + (term + 1) * rows->ld + first;
            for (int i = 0; i < count; i++)
                maker->block[(j + 1) * count + i] = scales ? scales[term] * column[i] : column[i];
        }
        memcpy(maker->block + (order - 1) * count, rows->target + first, sizeof(double) * count);
        PASS(factor_add_rows(factor, maker->block, count, count, &maker->work));
    }
    double *corner = factor->r + (int64_t)order * order - 1;
    *corner = sqrt(square(*corner) + rows->rest);
    factor->n_rows = rows->n_rows;
    factor->sum_log_weights = rows->sum_log_weights;
    return MARLIK_OK;
}

marlik_status factor_of_rows(FactorMaker *maker, const double *phi, int64_t ld, int n_basis,
                             const RowTargets *rows, Factor *factor) {
    factor->order = factor_order(n_basis);
    factor_clear(factor);
    double *roots = maker->block;
    for (int next = 0; next < rows->count;) {
        int present[BLOCK_ROWS], count = 0;
        for (; next < rows->count && count < BLOCK_ROWS; next++) {
            if (weight_of_row(rows, next) > 0) {
                factor->sum_log_weights += log(weight_of_row(rows, next));
                roots[count] = sqrt(weight_of_row(rows, next));
                present[count++] = next;
            }
        }
        for (int64_t j = 0; j <= n_basis; j++) {
            const double *source = j < n_basis ? phi + j * ld : rows->targets;
            for (int i = 0; i < count; i++)
                maker->block[(j + 1) * count + i] = roots[i] * source[present[i]];
        }
        PASS(factor_add_rows(factor, maker->block, count, count, &maker->work));
    }
    return MARLIK_OK;
}

/* The rotated rows span what the rows do, and their features are the rotated features. */
marlik_status factor_in_span(Pool *pool, const RotatedRows *rows, RowSpan *span, Factor *factor) {
    RotatedRows features = *rows;
    const int n = features.n_basis = features.ld = features.height;
    double *columns = POOL_NEW(pool, double, (int64_t)n *(n + 1));
    *factor = factor_new(pool, factor_order(n));
    FactorMaker maker = factor_maker_new(pool, factor->order);
    PASS(pool_status(pool));
    columns[0] = rows->columns[0];
    features.columns = columns;
    PASS(row_span_compress(span, rows->columns + rows->ld, n, rows->ld, columns + n, n));
    return factor_of_terms(&maker, &features, NULL, n, NULL, factor);
}
