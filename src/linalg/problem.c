/* R's first row belongs to the constant, so dropping it centres Phi and t on their weighted means.
 */
#include "linalg/problem.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"

static double sum_of_squares(const double *values, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += square(values[i]);
    return sum;
}

Totals totals_of(marlik_intercept intercept, int64_t n_rows, double sum_weights,
                 double sum_log_weights, double sum_squares) {
    const bool flat = intercept == MARLIK_INTERCEPT_FLAT;
    /* A noise sd of 8 sqrt(N) eps rms(t) on a row of mean weight; rms(t) = 1 if t is all 0. */
    const double floor = square(8 * DBL_EPSILON) * (sum_squares > 0 ? sum_squares : sum_weights);
    return (Totals){
        .n = (double)(n_rows - flat),
        .offset = 0.5 * (sum_log_weights - (flat ? log(sum_weights) : 0)),
        .max_beta = 1 / fmax(floor, DBL_MIN),
    };
}

Problem problem_of(const Factor *factor, int n_basis, marlik_intercept intercept) {
    const int order = factor->order, end_row = (int)MIN(n_basis + 1, factor->n_rows);
    const int first_row = intercept == MARLIK_INTERCEPT_FLAT;
    const int first = intercept != MARLIK_INTERCEPT_SHARED;
    const double *target = factor->r + (int64_t)(order - 1) * order;
    const double rest = sum_of_squares(target + end_row, order - end_row);
    Problem problem = {
        .factor = factor,
        .intercept = intercept,
        .n_basis = n_basis,
        .first = first,
        .rows = MAX(end_row - first_row, 0),
        .cols = n_basis + 1 - first,
        .a = factor->r + (int64_t)first * order + first_row,
        .lda = order,
        .b = target + first_row,
        .rest = rest,
        .totals = totals_of(intercept, factor->n_rows, square(factor->r[0]),
                            factor->sum_log_weights, rest + sum_of_squares(target, end_row)),
    };
    for (int64_t j = 1; first_row && j <= n_basis; j++)
        problem.totals.centring += square(factor->r[j * order]);
    return problem;
}

void problem_set_intercept(const Problem *problem, double *weights) {
    if (problem->intercept == MARLIK_INTERCEPT_NONE)
        weights[0] = 0;
    if (problem->intercept != MARLIK_INTERCEPT_FLAT)
        return;
    const double *r = problem->factor->r;
    double sum = problem->b[-1];
    for (int64_t j = 1; j <= problem->n_basis; j++)
        sum -= r[j * problem->lda] * weights[j];
    weights[0] = sum / r[0];
}

void problem_triangle(const Problem *problem, double *z, int ld) {
    const int cols = problem->cols, rows = problem->rows;
    for (int64_t j = 0; j <= cols; j++) {
        const int64_t height = MIN(rows, j + 2);
        memcpy(z + j * ld, j < cols ? problem->a + j * problem->lda : problem->b,
               sizeof(double) * height);
        memset(z + j * ld + height, 0, sizeof(double) * (cols + 1 - height));
    }
    /* Without its constant column, R has one subdiagonal to rotate away. */
    for (int j = 0; j + 1 < rows; j++) {
        double *pivot = z + (int64_t)j * ld + j;
        if (pivot[1] != 0) {
            const double norm = hypot(pivot[0], pivot[1]);
            cblas_drot(cols + 1 - j, pivot, ld, pivot + 1, ld, pivot[0] / norm, pivot[1] / norm);
            pivot[1] = 0;
        }
    }
    double *corner = z + (int64_t)cols * ld + cols;
    *corner = sqrt(square(*corner) + problem->rest);
}
