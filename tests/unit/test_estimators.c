/* The estimators against their optimality conditions, computed from the rows in long double. */
#include "check.h"

#include <float.h>
#include <stdio.h>
#include <string.h>

#include "marlik/marlik.h"

#ifndef N_SAMPLES
#define N_SAMPLES 180
#endif

enum { MAX_ROWS = 60, MAX_BASIS = 30, STRIDE = MAX_BASIS + 1, MAX_ESTIMATORS = 8 };
typedef enum { INDEPENDENT, COLLINEAR, DEPENDENT, GRADED, DISCRETE, N_KINDS } Kind;

typedef struct {
    int number, n_rows, n_basis;
    marlik_intercept intercept;
    double phi[MAX_ROWS * MAX_BASIS], t[MAX_ROWS], c[MAX_ROWS];
} Sample;

static double feature(const Sample *sample, Kind kind, int i, int j, double x, uint64_t *seed) {
    const double *row = sample->phi + i, z = (x * (sample->n_basis - 1) - j) / 2.3;
    switch (kind) {
    case COLLINEAR:
        return exp(-z * z / 2);
    case DEPENDENT: /* twins, multiples, sums, a constant and zeros */
        if (j % 3 == 1)
            return (j % 2 ? 1 : -3) * row[(j - 1) * MAX_ROWS];
        if (j % 6 == 5)
            return row[0] + row[3 * MAX_ROWS];
        return j == 2 ? 0.7 : j == 8 ? 0 : test_normal(seed);
    case GRADED:
        return pow(100 * x, j + 1);
    case DISCRETE: /* many ties */
        return floor(2 * test_uniform(seed));
    default:
        return test_normal(seed);
    }
}

static Sample sample_of(int number) {
    uint64_t seed = 77 * (uint64_t)number + 1;
    const Kind kind = (Kind)(number % N_KINDS);
    test_uniform(&seed);
    Sample sample = {.number = number, .intercept = (marlik_intercept)(number % 3)};
    sample.n_rows = 1 + (int)(MAX_ROWS * test_uniform(&seed));
    sample.n_basis = 1 + (int)((kind == GRADED ? 7 : MAX_BASIS) * test_uniform(&seed));
    const double unit = pow(1000, number % 7 / 3 - 1); // NOLINT(bugprone-integer-division)
    for (int i = 0; i < sample.n_rows; i++) {
        const double x = test_uniform(&seed);
        for (int j = 0; j < sample.n_basis; j++)
            sample.phi[i + j * MAX_ROWS] = feature(&sample, kind, i, j, x, &seed);
        sample.t[i] = unit * (sin(2 * M_PI * x) + 0.3 * test_normal(&seed));
        sample.t[i] = kind == DISCRETE ? round(sample.t[i] / unit) : sample.t[i];
        sample.c[i] = number % 2 ? 1 : 0.1 + 3 * test_uniform(&seed);
    }
    return sample;
}

static void estimate(const Sample *sample, const marlik_estimator *estimators, int count,
                     double *weights) {
    marlik_data *data = NULL;
    marlik_fit_status statuses[MAX_ESTIMATORS];
    const marlik_rows rows = {sample->n_rows, sample->phi, MAX_ROWS, sample->t, sample->c};
    assert_int_equal(marlik_data_create(sample->n_basis, &data), MARLIK_OK);
    assert_int_equal(marlik_data_add_rows(data, &rows), MARLIK_OK);
    assert_int_equal(marlik_estimate(data, sample->intercept, estimators, count, weights, statuses),
                     MARLIK_OK);
    marlik_data_free(data);
    for (int e = 0; e < count; e++)
        if (statuses[e] != MARLIK_FIT_OK)
            fail_msg("sample %d, q %g, ln lambda %g: %s", sample->number, estimators[e].q,
                     estimators[e].ln_lambda, marlik_fit_status_name(statuses[e]));
}

static double entry(const Sample *sample, int i, int j) {
    return j == 0 ? 1 : sample->phi[i + (j - 1) * MAX_ROWS];
}

/* Each column's correlation with the residual, and the product of sizes that rounding scales with.
 */
static void correlate(const Sample *sample, const double *w, double *correlations, double *sizes) {
    long double residuals[MAX_ROWS], magnitude = 0;
    for (int i = 0; i < sample->n_rows; i++) {
        long double terms = fabs(sample->t[i]);
        residuals[i] = sample->t[i];
        for (int j = 0; j <= sample->n_basis; j++) {
            residuals[i] -= (long double)entry(sample, i, j) * w[j];
            terms += fabs(entry(sample, i, j) * w[j]);
        }
        magnitude += sample->c[i] * terms * terms;
    }
    for (int j = 0; j <= sample->n_basis; j++) {
        long double sum = 0, squares = 0;
        for (int i = 0; i < sample->n_rows; i++) {
            sum += sample->c[i] * residuals[i] * entry(sample, i, j);
            squares += sample->c[i] * pow(entry(sample, i, j), 2);
        }
        correlations[j] = (double)sum;
        sizes[j] = (double)sqrtl(squares * magnitude);
    }
}

/* The penalty's derivative just above w, or just below it. */
static double slope_beside(double w, double side, double lambda, double q) {
    const double beside = w + side * (1e-9 * fabs(w) + DBL_MIN);
    return lambda == 0 ? 0 : copysign(lambda * q / 2 * pow(fabs(beside), q - 1), beside);
}

static void assert_optimal(const Sample *sample, const double *w, double lambda, double q,
                           double tolerance) {
    double correlations[STRIDE], sizes[STRIDE];
    correlate(sample, w, correlations, sizes);
    const bool none = sample->intercept == MARLIK_INTERCEPT_NONE;
    assert_true(!none || w[0] == 0);
    for (int j = none; j <= sample->n_basis; j++) {
        const double penalty = j > 0 || sample->intercept == MARLIK_INTERCEPT_SHARED ? lambda : 0;
        const double low = slope_beside(w[j], -1, penalty, q),
                     high = slope_beside(w[j], 1, penalty, q);
        const double miss = fmax(low - correlations[j], correlations[j] - high);
        if (!(miss <= tolerance * sizes[j]))
            fail_msg("sample %d, q %.12g, lambda %g: w%d = %g misses by %g of its size",
                     sample->number, q, lambda, j, w[j], miss / sizes[j]);
    }
}

static void least_squares_leaves_no_correlation(UNUSED_STATE) {
    for (int number = 0; number < N_SAMPLES; number++) {
        const Sample sample = sample_of(number);
        double w[STRIDE];
        estimate(&sample, &(marlik_estimator){.method = MARLIK_LEAST_SQUARES}, 1, w);
        assert_optimal(&sample, w, 0, 2, 1e-13);
    }
}

static void lasso_is_optimal_along_any_list(UNUSED_STATE) {
    const double ln_lambdas[MAX_ESTIMATORS] = {-2, 30, -20, 1, -2, -9, -40, -5};
    marlik_estimator list[MAX_ESTIMATORS];
    for (int e = 0; e < MAX_ESTIMATORS; e++)
        list[e] = (marlik_estimator){
            .method = e == 3 ? MARLIK_LQ : MARLIK_LASSO, .ln_lambda = ln_lambdas[e], .q = 1};
    for (int number = 0; number < N_SAMPLES; number++) {
        const Sample sample = sample_of(number);
        double w[MAX_ESTIMATORS * STRIDE];
        estimate(&sample, list, MAX_ESTIMATORS, w);
        for (int e = 0; e < MAX_ESTIMATORS; e++)
            assert_optimal(&sample, w + e * (sample.n_basis + 1), exp(ln_lambdas[e]), 1, 1e-13);
        estimate(&sample, list + 5, 1, w);
        assert_optimal(&sample, w, exp(ln_lambdas[5]), 1, 1e-13);
    }
}

static void lq_is_optimal_for_any_q(UNUSED_STATE) {
    const double qs[] = {1 + 1e-12, 1.000001, 1.001, 1.1, 1.5, 1.99, 2, 3, 10, 100, 1e4};
    for (int number = 0; number < N_SAMPLES; number++) {
        const Sample sample = sample_of(number);
        for (size_t k = 0; k < sizeof qs / sizeof *qs; k++) {
            const marlik_estimator lq = {
                .method = MARLIK_LQ, .ln_lambda = 6 - 2 * ((number + (int)k) % 11), .q = qs[k]};
            double w[STRIDE];
            estimate(&sample, &lq, 1, w);
            assert_optimal(&sample, w, exp(lq.ln_lambda), lq.q, 1e-8);
        }
    }
}

static void lq_meets_ridge_and_lasso(UNUSED_STATE) {
    const marlik_estimator list[] = {{.method = MARLIK_RIDGE, .ln_lambda = -1},
                                     {.method = MARLIK_LQ, .ln_lambda = -1, .q = 2},
                                     {.method = MARLIK_LASSO, .ln_lambda = -1},
                                     {.method = MARLIK_LQ, .ln_lambda = -1, .q = 1 + 1e-9}};
    for (int number = 0; number < 60; number += N_KINDS) {
        const Sample sample = sample_of(number);
        const int n = sample.n_basis + 1;
        double w[4 * STRIDE];
        estimate(&sample, list, 4, w);
        for (int j = 0; j < n; j++) {
            assert_close(w[n + j], w[j], 1e-10 * (1 + fabs(w[j])));
            assert_close(w[3 * n + j], w[2 * n + j], 1e-6 * (1 + fabs(w[2 * n + j])));
        }
    }
}

/* One row a'w = t, fitted almost exactly: the least q-norm has w proportional to a^(1/(q-1)). For
 * a large q the penalty on such small weights is far below the least double. */
static void lq_chooses_among_exact_fits(UNUSED_STATE) {
    Sample sample = {
        .n_rows = 1, .n_basis = 3, .intercept = MARLIK_INTERCEPT_NONE, .t = {0.1}, .c = {1}};
    for (int j = 0; j < sample.n_basis; j++)
        sample.phi[j * MAX_ROWS] = j + 1;
    const double qs[] = {1.2, 3, 50, 1e4};
    for (int k = 0; k < 4; k++) {
        const double power = 1 / (qs[k] - 1), sum = 1 + pow(2, 1 + power) + pow(3, 1 + power);
        double w[STRIDE];
        estimate(&sample, &(marlik_estimator){.method = MARLIK_LQ, .ln_lambda = -40, .q = qs[k]}, 1,
                 w);
        for (int j = 1; j <= sample.n_basis; j++)
            assert_close(w[j], 0.1 * pow(j, power) / sum, 1e-11);
    }
}

/* Columns s u, -s u, 3 s u, z / s and a constant, for t = 5 + 22 u + z. */
static void least_norm_holds_for_columns_of_any_size(UNUSED_STATE) {
    for (int power = -12; power <= 12; power += 3) {
        const double s = pow(10, power);
        uint64_t seed = 3;
        Sample sample = {.n_rows = 40, .n_basis = 5};
        for (int i = 0; i < sample.n_rows; i++) {
            const double u = test_normal(&seed), z = test_normal(&seed);
            const double row[] = {s * u, -s * u, z / s, 3 * s * u, 0.1};
            for (int j = 0; j < sample.n_basis; j++)
                sample.phi[i + j * MAX_ROWS] = row[j];
            sample.t[i] = 5 + 22 * u + z;
            sample.c[i] = 1;
        }
        double w[STRIDE];
        estimate(&sample, &(marlik_estimator){.method = MARLIK_LEAST_SQUARES}, 1, w);
        const double expected[] = {5, 2 / s, -2 / s, s, 6 / s, 0};
        for (int j = 0; j <= sample.n_basis; j++)
            assert_close(w[j], expected[j], expected[j] == 0 ? 1e-15 : 1e-12 * fabs(expected[j]));
    }
}

/* Two distinct inputs cannot be fitted exactly, however many powers there are. */
static void more_columns_than_rows_is_no_perfect_fit(UNUSED_STATE) {
    Sample sample = {.n_rows = 4, .n_basis = 5, .t = {0, 2, 1, 3}, .c = {1, 1, 1, 1}};
    for (int j = 0; j < sample.n_basis; j++)
        sample.phi[2 + j * MAX_ROWS] = sample.phi[3 + j * MAX_ROWS] = 1;
    double w[STRIDE];
    estimate(&sample, &(marlik_estimator){.method = MARLIK_LEAST_SQUARES}, 1, w);
    for (int j = 0; j <= sample.n_basis; j++)
        assert_close(w[j], j == 0 ? 1 : 0.2, 1e-14);
}

static void with_no_basis_only_the_intercept_is_fitted(UNUSED_STATE) {
    const marlik_estimator list[] = {{.method = MARLIK_LEAST_SQUARES},
                                     {.method = MARLIK_RIDGE},
                                     {.method = MARLIK_LASSO},
                                     {.method = MARLIK_LQ, .q = 4}};
    const double expected[][4] = {{2, 2, 2, 2}, {2, 4. / 3, 1.75, 1}, {0, 0, 0, 0}};
    for (int intercept = 0; intercept < 3; intercept++) {
        const Sample sample = {
            .n_rows = 2, .intercept = (marlik_intercept)intercept, .t = {1, 3}, .c = {1, 1}};
        double w[4];
        estimate(&sample, list, 4, w);
        for (int e = 0; e < 4; e++)
            assert_close(w[e], expected[intercept][e], 1e-10);
    }
}

static marlik_fit_status run_lms(const Sample *sample, double rate, int passes, double *w) {
    const marlik_rows rows = {sample->n_rows, sample->phi, MAX_ROWS, sample->t, sample->c};
    const marlik_estimator lms = {.method = MARLIK_LMS, .rate = rate, .passes = passes};
    marlik_fit_status status = MARLIK_FIT_NOT_CONVERGED;
    assert_int_equal(
        marlik_estimate_lms(sample->n_basis, &rows, sample->intercept, &lms, w, &status),
        MARLIK_OK);
    return status;
}

static void lms_at_the_automatic_rate_follows_the_update_rule(UNUSED_STATE) {
    for (int number = 0; number < 45; number++) {
        const Sample sample = sample_of(number);
        const int first = sample.intercept == MARLIK_INTERCEPT_NONE;
        double w[STRIDE], expected[STRIDE] = {0}, gain = 0, largest = 0;
        for (int i = 0; i < sample.n_rows; i++) {
            double squares = 0;
            for (int j = first; j <= sample.n_basis; j++)
                squares += pow(entry(&sample, i, j), 2);
            gain = fmax(gain, sample.c[i] * squares);
        }
        for (int step = 0; step < 3 * sample.n_rows; step++) {
            const int i = step % sample.n_rows;
            double error = sample.t[i];
            for (int j = first; j <= sample.n_basis; j++)
                error -= expected[j] * entry(&sample, i, j);
            for (int j = first; j <= sample.n_basis; j++) {
                expected[j] += sample.c[i] * error * entry(&sample, i, j) / gain;
                largest = fmax(largest, fabs(expected[j]));
            }
        }
        assert_int_equal(run_lms(&sample, 0, 3, w), MARLIK_FIT_OK);
        for (int j = 0; j <= sample.n_basis; j++)
            assert_close(w[j], expected[j], 1e-12 * largest);
    }
}

/* On one row with phi = 1, each pass multiplies the error by 1 - rate. */
static void lms_reports_divergence_before_it_overflows(UNUSED_STATE) {
    const Sample sample = {.n_rows = 1, .t = {1}, .c = {1}};
    double w = 0;
    assert_int_equal(run_lms(&sample, 1.9, 20, &w), MARLIK_FIT_OK);
    assert_close(w, 1 - pow(0.9, 20), 1e-14);
    assert_int_equal(run_lms(&sample, 2.1, 20, &w), MARLIK_FIT_DIVERGED);
    assert_true(isnan(w));
    assert_int_equal(run_lms(&sample, 1e6, 200, &w), MARLIK_FIT_DIVERGED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(least_squares_leaves_no_correlation),
        cmocka_unit_test(lasso_is_optimal_along_any_list),
        cmocka_unit_test(lq_is_optimal_for_any_q),
        cmocka_unit_test(lq_meets_ridge_and_lasso),
        cmocka_unit_test(lq_chooses_among_exact_fits),
        cmocka_unit_test(least_norm_holds_for_columns_of_any_size),
        cmocka_unit_test(more_columns_than_rows_is_no_perfect_fit),
        cmocka_unit_test(with_no_basis_only_the_intercept_is_fitted),
        cmocka_unit_test(lms_at_the_automatic_rate_follows_the_update_rule),
        cmocka_unit_test(lms_reports_divergence_before_it_overflows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
