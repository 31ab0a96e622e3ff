/* Householder QR, one block of rows at a time (Demmel et al., "Communication-optimal parallel and
 * sequential QR and LU factorizations", 2012). */
#include "linalg/factor.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"

enum { MAX_PANEL = 64 };

/* LAPACK factors a panel at level 2, so narrow panels suit narrow matrices. */
static int panel_width(int order) {
    return MIN(order, order < 128 ? 8 : order < 512 ? 16 : order < 2048 ? 32 : MAX_PANEL);
}

static int filled_rows(const Factor *factor) {
    return (int)MIN(factor->n_rows, factor->order);
}

Factor factor_new(Pool *pool, int order) {
    return (Factor){.order = order, .r = POOL_NEW(pool, double, (int64_t)order *order)};
}

Factor factor_new_for(Pool *pool, int order, int64_t n_rows) {
    return (Factor){.order = order, .r = pool_triangle(pool, order, n_rows)};
}

FactorWork factor_work_new(Pool *pool, int order) {
    const int64_t size = (int64_t)MAX_PANEL * order;
    return (FactorWork){order, POOL_NEW(pool, double, size), POOL_NEW(pool, double, size)};
}

void factor_clear(Factor *factor) {
    memset(factor->r, 0, sizeof(double) * factor->order * factor->order);
    factor->n_rows = 0;
    factor->sum_log_weights = 0;
}

/* The columns in which R has pivots are eliminated from the new rows, and the QR of what is left
 * gives R's next rows. So N rows of data fill at most N rows of R, and an interpolating model has a
 * residual of exactly zero. */
marlik_status factor_add_rows(Factor *factor, double *rows, int n_rows, int ld, FactorWork *work) {
    const int order = factor->order, filled = filled_rows(factor), open = order - filled;
    if (n_rows == 0)
        return MARLIK_OK;
    double *open_rows = rows + (int64_t)filled * ld, *open_r = factor->r + (int64_t)filled * order;
    if (filled > 0) {
        const int panel = panel_width(filled);
        PASS_LAPACK(LAPACKE_dtpqrt_work(LAPACK_COL_MAJOR, n_rows, filled, 0, panel, factor->r,
                                        order, rows, ld, work->reflectors, panel, work->work));
        if (open > 0)
            PASS_LAPACK(LAPACKE_dtpmqrt_work(LAPACK_COL_MAJOR, 'L', 'T', n_rows, open, filled, 0,
                                             panel, rows, ld, work->reflectors, panel, open_r,
                                             order, open_rows, ld, work->work));
    }
    if (open > 0) {
        PASS_LAPACK(LAPACKE_dgeqrf_work(LAPACK_COL_MAJOR, n_rows, open, open_rows, ld,
                                        work->reflectors, work->work, MAX_PANEL * work->order));
        PASS_LAPACK(LAPACKE_dlacpy_work(LAPACK_COL_MAJOR, 'U', MIN(n_rows, open), open, open_rows,
                                        ld, open_r + filled, order));
    }
    factor->n_rows += n_rows;
    return MARLIK_OK;
}

marlik_status stack_triangles(double *upper, int ld_upper, double *lower, int ld_lower, int n_rows,
                              int order, FactorWork *work) {
    const int panel = panel_width(order);
    if (n_rows > 0)
        PASS_LAPACK(LAPACKE_dtpqrt_work(LAPACK_COL_MAJOR, n_rows, order, n_rows, panel, upper,
                                        ld_upper, lower, ld_lower, work->reflectors, panel,
                                        work->work));
    return MARLIK_OK;
}

marlik_status factor_merge(Factor *factor, Factor *other, FactorWork *work) {
    const int order = factor->order;
    const int64_t n_rows = factor->n_rows + other->n_rows;
    if (filled_rows(factor) == order)
        PASS(stack_triangles(factor->r, order, other->r, order, filled_rows(other), order, work));
    else
        PASS(factor_add_rows(factor, other->r, filled_rows(other), order, work));
    factor->n_rows = n_rows;
    factor->sum_log_weights += other->sum_log_weights;
    return MARLIK_OK;
}

int64_t factor_packed_size(int order) {
    return FACTOR_TOTALS + triangle(order);
}

void factor_pack(const Factor *factor, double *packed) {
    *packed++ = (double)factor->n_rows;
    *packed++ = factor->sum_log_weights;
    for (int64_t j = 0; j < factor->order; packed += ++j)
        memcpy(packed, factor->r + j * factor->order, sizeof(double) * (j + 1));
}

void factor_unpack(Factor *factor, const double *packed) {
    factor->n_rows = (int64_t)*packed++;
    factor->sum_log_weights = *packed++;
    for (int64_t j = 0; j < factor->order; packed += ++j)
        memcpy(factor->r + j * factor->order, packed, sizeof(double) * (j + 1));
}

marlik_status factor_unpack_new(Pool *pool, int order, const double *packed, Factor *factor) {
    *factor = factor_new_for(pool, order, order);
    if (!pool->exhausted)
        factor_unpack(factor, packed);
    return pool_status(pool);
}

void factor_truncate(const double *packed, int n_basis, int n_kept, double *truncated) {
    const double *target = packed + factor_packed_size(n_basis + 1);
    double *kept_target = truncated + factor_packed_size(n_kept + 1);
    memcpy(truncated, packed, sizeof(double) * factor_packed_size(n_kept + 1));
    memcpy(kept_target, target, sizeof(double) * (n_kept + 2));
    if (n_kept < n_basis)
        kept_target[n_kept + 1] = cblas_dnrm2(n_basis + 1 - n_kept, target + n_kept + 1, 1);
}
