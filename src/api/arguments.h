/* What the public calls share: the checks of their arguments, and the way rows are taken in. */
#pragma once

#include "base/numbers.h"
#include "base/status.h"
#include "infer/fitter.h"
#include "marlik/marlik.h"

/* Columns a power of two apart would fight over the same cache sets. */
enum { BLOCK_ROWS = 256, BLOCK_LD = BLOCK_ROWS + 8 };

struct marlik_data {
    Factor factor;
    /* A far target loses its origin before any arithmetic, and regains it in R's first row, the
     * only one that it changes. This is that entry without it. */
    double origin, centred_sum;
    FactorWork work;
    double *block; /* [BLOCK_LD x factor.order] */
    Pool pool;
};

static inline int64_t rows_ld(const marlik_rows *rows) {
    return rows->ld > 0 ? rows->ld : rows->count;
}

static inline double row_weight(const marlik_rows *rows, int64_t row) {
    return rows->weights ? rows->weights[row] : 1;
}

static inline marlik_status check_finite(const double *values, int64_t count) {
    return are_finite(values, count) ? MARLIK_OK : MARLIK_NOT_FINITE;
}

marlik_status check_size(int n_basis);
marlik_status check_intercept(marlik_intercept intercept);
marlik_status check_rows(const marlik_rows *rows, int n_basis, bool with_target);

/* alpha and beta may be 0 only if `may_choose`. */
marlik_status check_prior(const marlik_prior *prior, bool may_choose);

/* Copies the next rows of positive weight, as sqrt(c) [1 Phi t], into `block` (BLOCK_LD x
 * factor_order). Returns how many, and moves *next past them. */
int gather_rows(const marlik_rows *rows, int n_basis, int64_t *next, double *block);

/* Data with no rows is refused. */
marlik_status data_problem(const marlik_data *data, marlik_intercept intercept, Problem *problem);
