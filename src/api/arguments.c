#include "api/arguments.h"

#include <cblas.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <string.h>

/* LAPACK counts the entries of its workspaces in an int. */
enum { MAX_LIBRARY_BASIS = 46000 };

marlik_status check_size(int n_basis) {
    REQUIRE(n_basis >= 0, "n_basis is %d", n_basis);
    return n_basis <= MAX_LIBRARY_BASIS ? MARLIK_OK : MARLIK_TOO_LARGE;
}

marlik_status check_intercept(marlik_intercept intercept) {
    REQUIRE((unsigned)intercept <= MARLIK_INTERCEPT_NONE, "there is no intercept %d", intercept);
    return MARLIK_OK;
}

/* A fit squares these values, so the squares must be finite too. */
static marlik_status check_column(const marlik_rows *rows, const double *column) {
    double squares = 0;
    if (!rows->weights && rows->count <= INT_MAX)
        squares = cblas_ddot((int)rows->count, column, 1, column, 1);
    else
        for (int64_t i = 0; i < rows->count; i++)
            if (row_weight(rows, i) > 0)
                squares += row_weight(rows, i) * square(column[i]);
    return check_finite(&squares, 1);
}

marlik_status check_rows(const marlik_rows *rows, int n_basis, bool with_target) {
    GIVEN(rows);
    REQUIRE(rows->count >= 0, "rows->count is negative");
    REQUIRE(rows->ld == 0 || rows->ld >= rows->count, "rows->ld is less than rows->count");
    if (rows->count == 0)
        return MARLIK_OK;
    REQUIRE(rows->phi || n_basis == 0, "rows->phi is NULL");
    REQUIRE(rows->t || !with_target, "rows->t is NULL");
    for (int64_t i = 0; rows->weights && i < rows->count; i++) {
        PASS(check_finite(rows->weights + i, 1));
        REQUIRE(rows->weights[i] > 0 || (with_target && rows->weights[i] == 0),
                "rows->weights[%lld] is %g", (long long)i, rows->weights[i]);
    }
    for (int j = 0; j < n_basis; j++)
        PASS(check_column(rows, rows->phi + j * rows_ld(rows)));
    return with_target ? check_column(rows, rows->t) : MARLIK_OK;
}

marlik_status check_prior(const marlik_prior *prior, bool may_choose) {
    GIVEN(prior);
    const double alpha = prior->alpha, beta = prior->beta;
    REQUIRE(alpha > 0 || (may_choose && alpha == 0), "prior->alpha is %g", alpha);
    REQUIRE(is_positive(beta) || (may_choose && beta == 0), "prior->beta is %g", beta);
    return check_intercept(prior->intercept);
}

int gather_rows(const marlik_rows *rows, int n_basis, int64_t *next, double *block) {
    int64_t chosen[BLOCK_ROWS];
    int count = 0;
    for (; *next < rows->count && count < BLOCK_ROWS; ++*next)
        if (row_weight(rows, *next) > 0) {
            block[count] = sqrt(row_weight(rows, *next));
            chosen[count++] = *next;
        }
    for (int64_t j = 0; j <= n_basis; j++) {
        const double *from = j < n_basis ? rows->phi + j * rows_ld(rows) : rows->t;
        double *to = block + (j + 1) * BLOCK_LD;
        if (rows->weights)
            for (int i = 0; i < count; i++)
                to[i] = block[i] * from[chosen[i]];
        else
            memcpy(to, from + *next - count, (size_t)count * sizeof(double));
    }
    return count;
}

marlik_status data_problem(const marlik_data *data, marlik_intercept intercept, Problem *problem) {
    GIVEN(data);
    REQUIRE(data->factor.n_rows > 0, "data has no rows");
    PASS(check_intercept(intercept));
    *problem = problem_of(&data->factor, factor_basis(data->factor.order), intercept);
    if (data->origin == 0 || intercept != MARLIK_INTERCEPT_FLAT)
        return MARLIK_OK;
    /* The job's floor on the noise: rounding in t less its origin, and in t itself. */
    const int64_t n_rows = data->factor.n_rows;
    const double sum_weights = square(data->factor.r[0]);
    const double squares = square(data->centred_sum) + problem->rest +
                           square(cblas_dnrm2(problem->rows, problem->b, 1));
    const Totals centred = totals_of(intercept, n_rows, sum_weights, 0, squares);
    problem->totals.max_beta =
        fmin(centred.max_beta, (double)n_rows / sum_weights / square(DBL_EPSILON * data->origin));
    return MARLIK_OK;
}
