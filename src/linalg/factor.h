/* The triangular factor R of the weighted rows sqrt(c) [1 Phi t]: all that a fit needs of its data.
 * Rows can be added and factors merged in any grouping, and a model made of the first columns of
 * Phi reads its own factor from the leading block. R is singular on ordinary data. */
#pragma once

#include "base/pool.h"

typedef struct {
    int order;              /* columns: 1 + M + 1 */
    double *r;              /* [order x order], zero below the diagonal and from row n_rows on */
    int64_t n_rows;         /* N */
    double sum_log_weights; /* sum of ln c */
} Factor;

/* Scratch for factors of up to `order` columns. */
typedef struct {
    int order;
    double *reflectors, *work;
} FactorWork;

/* The columns [1 Phi t] of a model with this many functions, and back. */
static inline int factor_order(int n_basis) {
    return n_basis + 2;
}

static inline int factor_basis(int order) {
    return order - 2;
}

/* These take from the pool; check it afterwards. The second is for a factor of at most so many rows
 * that is never cleared, and so touches only part of its triangle. */
Factor factor_new(Pool *pool, int order);
Factor factor_new_for(Pool *pool, int order, int64_t n_rows);
FactorWork factor_work_new(Pool *pool, int order);

void factor_clear(Factor *factor);

/* Adds rows (n_rows x order), already scaled by sqrt(c), and destroys them. The caller adds their
 * ln c to sum_log_weights. */
marlik_status factor_add_rows(Factor *factor, double *rows, int n_rows, int ld, FactorWork *work);

/* Adds the rows that `other` stands for, and destroys it. */
marlik_status factor_merge(Factor *factor, Factor *other, FactorWork *work);

/* A factor as one array, for messages and checkpoints: N, the sum of ln c, and the triangle. */
enum { FACTOR_TOTALS = 2 };
int64_t factor_packed_size(int order);
void factor_pack(const Factor *factor, double *packed);
void factor_unpack(Factor *factor, const double *packed);

/* The same into a new factor, from the pool. */
marlik_status factor_unpack_new(Pool *pool, int order, const double *packed, Factor *factor);

/* From the packed factor of n_basis functions, that of the first n_kept. */
void factor_truncate(const double *packed, int n_basis, int n_kept, double *truncated);

/* QR of an upper triangle stacked on n_rows rows of an upper trapezoid; both have `order` columns.
 * The triangle becomes the new factor and the trapezoid is destroyed. */
marlik_status stack_triangles(double *upper, int ld_upper, double *lower, int ld_lower, int n_rows,
                              int order, FactorWork *work);
