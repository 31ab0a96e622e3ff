/* The public calls for the evidence, posteriors and prediction. */
#include "check.h"

#include <lapacke.h>

#include "marlik/marlik.h"

#define assert_ok(call) assert_int_equal(call, MARLIK_OK)
#define assert_refused(call) assert_int_equal(call, MARLIK_BAD_ARGUMENT)

enum { ROWS = 300, BASIS = 3, WEIGHTS = BASIS + 1 };

typedef struct {
    double phi[ROWS * BASIS], t[ROWS], c[ROWS];
} Table;

static Table noisy_cubic(void) {
    uint64_t seed = 5;
    Table table;
    for (int i = 0; i < ROWS; i++) {
        const double x = 2 * test_uniform(&seed) - 1;
        for (int j = 0; j < BASIS; j++)
            table.phi[i + j * ROWS] = pow(x, j + 1);
        table.c[i] = 0.5 + test_uniform(&seed);
        table.t[i] = 1 + x - 2 * pow(x, 3) + 0.2 * test_normal(&seed);
    }
    return table;
}

static marlik_rows rows_of(const Table *table, int first, int count) {
    return (marlik_rows){count, table->phi + first, ROWS, table->t + first, table->c + first};
}

static marlik_data *data_of(int n_basis, marlik_rows rows) {
    marlik_data *data = NULL;
    assert_ok(marlik_data_create(n_basis, &data));
    assert_ok(marlik_data_add_rows(data, &rows));
    return data;
}

static double entry(const Table *table, int i, int j) {
    return j == 0 ? 1 : table->phi[i + (j - 1) * ROWS];
}

/* ln N(t | 0, C^-1 / beta + Phi Phi' / alpha) */
static void evidence_is_the_density_of_the_targets(UNUSED_STATE) {
    enum { N = 12 };
    const Table table = noisy_cubic();
    const marlik_prior prior = {MARLIK_INTERCEPT_SHARED, 0.7, .beta = 20};
    double covariance[N * N] = {0}, z[N], expected = -0.5 * N * log(2 * M_PI);
    for (int i = 0; i < N; i++) {
        z[i] = table.t[i];
        covariance[i * (N + 1)] = 1 / (prior.beta * table.c[i]);
        for (int k = 0; k < N; k++)
            for (int j = 0; j < WEIGHTS; j++)
                covariance[i + k * N] += entry(&table, i, j) * entry(&table, k, j) / prior.alpha;
    }
    assert_int_equal(LAPACKE_dposv(LAPACK_COL_MAJOR, 'L', N, 1, covariance, N, z, N), 0);
    for (int i = 0; i < N; i++)
        expected -= log(covariance[i * (N + 1)]) + 0.5 * z[i] * table.t[i];

    marlik_data *data = data_of(BASIS, rows_of(&table, 0, N));
    marlik_evidence evidence;
    assert_ok(marlik_evidence_at(data, &prior, &evidence));
    assert_close(evidence.log_evidence, expected, 1e-10);
    marlik_data_free(data);
}

static void steps_climb_to_the_maximum(UNUSED_STATE) {
    const Table table = noisy_cubic();
    marlik_data *data = data_of(BASIS, rows_of(&table, 0, ROWS));
    for (int intercept = 0; intercept < 3; intercept++) {
        marlik_prior prior = {.intercept = (marlik_intercept)intercept};
        marlik_evidence best, reached;
        assert_ok(marlik_evidence_maximise(data, &prior, &best));
        prior.alpha = prior.beta = 1;
        for (int step = 0; step < 50; step++)
            assert_ok(marlik_evidence_step(data, &prior));
        assert_ok(marlik_evidence_at(data, &prior, &reached));
        assert_close(reached.log_evidence, best.log_evidence, 1e-9);
        assert_close(prior.alpha / best.alpha, 1, 1e-5);
        assert_close(prior.beta / best.beta, 1, 1e-6);
    }
    marlik_data_free(data);
}

/* With phi = (1, 1), t = (1, 2) and alpha = beta = 1: m = 1, gamma = 2/3 and the error is 1. */
static void one_step_is_the_textbook_formula(UNUSED_STATE) {
    marlik_data *data =
        data_of(1, (marlik_rows){.count = 2, .phi = (double[]){1, 1}, .t = (double[]){1, 2}});
    marlik_prior prior = {MARLIK_INTERCEPT_NONE, 1, .beta = 1};
    assert_ok(marlik_evidence_step(data, &prior));
    assert_close(prior.alpha, 2. / 3, 1e-12);
    assert_close(prior.beta, 4. / 3, 1e-12);
    marlik_data_free(data);
}

static void a_constant_target_is_predicted_with_no_signal(UNUSED_STATE) {
    const marlik_rows rows = {.count = 3, .phi = (double[]){1, 2, 4}, .t = (double[]){7, 7, 7}};
    marlik_data *data = data_of(1, rows);
    marlik_evidence best, again;
    assert_ok(marlik_evidence_maximise(data, &(marlik_prior){0}, &best));
    assert_int_equal(best.status, MARLIK_FIT_NO_SIGNAL);
    marlik_prior prior = {MARLIK_INTERCEPT_FLAT, best.alpha, .beta = best.beta};
    assert_ok(marlik_evidence_at(data, &prior, &again));
    assert_close(again.log_evidence, best.log_evidence, 1e-9);
    marlik_posterior *posterior = NULL;
    assert_ok(marlik_posterior_create(data, &prior, &posterior));
    double mean[3], sd[3];
    assert_ok(marlik_predict(posterior, &rows, mean, sd, NULL));
    assert_close(mean[2], 7, 1e-14);
    assert_close(sd[2], 0, 1e-12);
    assert_ok(marlik_evidence_step(data, &prior));
    assert_true(isinf(prior.alpha) && isfinite(prior.beta));
    marlik_posterior_free(posterior);
    marlik_data_free(data);
}

static void the_covariance_is_right_with_fewer_rows_than_weights(UNUSED_STATE) {
    marlik_data *data =
        data_of(2, (marlik_rows){.count = 1, .phi = (double[]){1, 1}, .t = (double[]){3}});
    marlik_posterior *posterior = NULL;
    assert_ok(marlik_posterior_create(data, &(marlik_prior){MARLIK_INTERCEPT_NONE, 1, .beta = 1},
                                      &posterior));
    const double expected[] = {0, 0, 0, 0, 2, -1, 0, -1, 2};
    double covariance[9], sd, sd_model;
    assert_ok(marlik_posterior_covariance(posterior, covariance));
    for (int k = 0; k < 9; k++)
        assert_close(covariance[k], expected[k] / 3, 1e-15);
    marlik_rows at = {.count = 1, .phi = (double[]){1, -1}};
    assert_ok(marlik_predict(posterior, &at, NULL, &sd, &sd_model));
    assert_close(sd * sd, 3, 1e-14);
    assert_close(sd_model * sd_model, 2, 1e-14);
    at.weights = (double[]){4};
    assert_ok(marlik_predict(posterior, &at, NULL, &sd, NULL));
    assert_close(sd * sd, 2.25, 1e-14);
    marlik_posterior_free(posterior);
    marlik_data_free(data);
}

/* The posterior of the first rows, passed on as a mean and a covariance, is a general prior. */
static void a_posterior_as_the_next_prior_gives_the_batch_fit(UNUSED_STATE) {
    const Table table = noisy_cubic();
    const marlik_rows all = rows_of(&table, 0, ROWS), rest = rows_of(&table, 7, ROWS - 7);
    marlik_data *batch_data = data_of(BASIS, all),
                *first_data = data_of(BASIS, rows_of(&table, 0, 7));
    for (int intercept = 0; intercept < 3; intercept++) {
        const marlik_prior prior = {(marlik_intercept)intercept, 0.5, .beta = 25};
        marlik_posterior *posteriors[3];
        double mean[WEIGHTS], covariance[WEIGHTS * WEIGHTS], y[3][ROWS], sd[3][ROWS];
        assert_ok(marlik_posterior_create(batch_data, &prior, &posteriors[0]));
        assert_ok(marlik_posterior_create(first_data, &prior, &posteriors[1]));
        assert_ok(marlik_posterior_mean(posteriors[1], mean));
        assert_ok(marlik_posterior_covariance(posteriors[1], covariance));
        assert_ok(marlik_posterior_from_prior(BASIS, mean, covariance, prior.beta, &posteriors[2]));
        for (int k = 0; k < 3; k++) {
            if (k > 0)
                assert_ok(marlik_posterior_add_rows(posteriors[k], &rest));
            assert_ok(marlik_predict(posteriors[k], &all, y[k], NULL, sd[k]));
            for (int i = 0; i < ROWS; i++) {
                assert_close(y[k][i], y[0][i], 1e-12);
                assert_close(sd[k][i], sd[0][i], 1e-13);
            }
            marlik_posterior_free(posteriors[k]);
        }
    }
    marlik_data_free(batch_data);
    marlik_data_free(first_data);
}

static void rows_of_weight_zero_and_refused_rows_leave_no_trace(UNUSED_STATE) {
    Table table = noisy_cubic();
    marlik_data *clean = data_of(BASIS, rows_of(&table, 0, ROWS - 1)), *data = NULL;
    const marlik_rows all = rows_of(&table, 0, ROWS);
    assert_ok(marlik_data_create(BASIS, &data));
    table.c[ROWS - 1] = -1;
    assert_refused(marlik_data_add_rows(data, &all));
    table.c[ROWS - 1] = 1;
    table.t[ROWS - 1] = NAN;
    assert_int_equal(marlik_data_add_rows(data, &all), MARLIK_NOT_FINITE);
    table.c[ROWS - 1] = 0;
    assert_ok(marlik_data_add_rows(data, &all));

    marlik_evidence expected, evidence;
    assert_ok(marlik_evidence_maximise(clean, &(marlik_prior){0}, &expected));
    assert_ok(marlik_evidence_maximise(data, &(marlik_prior){0}, &evidence));
    assert_true(evidence.log_evidence == expected.log_evidence);

    double mse = 0, squares = 0, total = 0;
    for (int i = 0; i < ROWS - 1; i++) {
        squares += table.c[i] * pow(table.t[i] - 1 - 2 * entry(&table, i, 3), 2);
        total += table.c[i];
    }
    assert_ok(marlik_data_mse(data, (double[]){1, 0, 0, 2}, &mse));
    assert_close(mse, squares / total, 1e-13);
    marlik_data_free(clean);
    marlik_data_free(data);
}

/* Many rows in one call may go through their Gram matrix, which low noise must rule out. */
static void the_size_of_a_batch_does_not_matter(UNUSED_STATE) {
    enum { MANY = 4000, FEW = 500 };
    static double phi[2 * MANY], t[MANY], c[MANY];
    for (int digits = 0; digits <= 6; digits += 2) {
        uint64_t seed = 9;
        for (int i = 0; i < MANY; i++) {
            phi[i] = test_normal(&seed);
            phi[i + MANY] = test_uniform(&seed);
            t[i] = phi[i] - phi[i + MANY] + pow(0.1, digits) * test_normal(&seed);
            c[i] = i % 4;
        }
        double log_evidence[2];
        for (int k = 0; k < 2; k++) {
            const int batch = k ? FEW : MANY / 2;
            marlik_data *data = data_of(2, (marlik_rows){0});
            for (int first = 0; first < MANY; first += batch) {
                const marlik_rows rows = {batch, phi + first, MANY, t + first,
                                          first < MANY / 2 ? c + first : NULL};
                assert_ok(marlik_data_add_rows(data, &rows));
            }
            marlik_evidence evidence;
            assert_ok(marlik_evidence_maximise(data, &(marlik_prior){0}, &evidence));
            log_evidence[k] = evidence.log_evidence;
            marlik_data_free(data);
        }
        assert_close(log_evidence[0], log_evidence[1], 1e-6);
    }
}

static void bad_arguments_are_refused(UNUSED_STATE) {
    const Table table = noisy_cubic();
    marlik_data *data = NULL;
    marlik_posterior *posterior = NULL;
    marlik_evidence evidence;
    marlik_fit_status status;
    double w[WEIGHTS];
    assert_refused(marlik_data_create(-1, &data));
    assert_int_equal(marlik_data_create(INT32_MAX, &data), MARLIK_TOO_LARGE);
    data = data_of(BASIS, (marlik_rows){0});
    assert_refused(marlik_evidence_maximise(data, &(marlik_prior){0}, &evidence));
    marlik_rows rows = rows_of(&table, 0, 10);
    assert_ok(marlik_data_add_rows(data, &rows));

    const marlik_prior priors[] = {{0, 0, .beta = 1},        {0, 1, .beta = 0},
                                   {0, -1, .beta = 1},       {0, NAN, .beta = 1},
                                   {0, 1, .beta = INFINITY}, {3, 1, .beta = 1}};
    for (size_t k = 0; k < sizeof priors / sizeof *priors; k++) {
        assert_refused(marlik_evidence_at(data, priors + k, &evidence));
        assert_refused(marlik_posterior_create(data, priors + k, &posterior));
    }
    const marlik_estimator estimators[] = {{.method = MARLIK_LQ, .q = 0.5},
                                           {.method = MARLIK_RIDGE, .ln_lambda = NAN},
                                           {.method = MARLIK_LMS},
                                           {.method = 9}};
    for (size_t k = 0; k < sizeof estimators / sizeof *estimators; k++) {
        assert_refused(marlik_estimate(data, 0, estimators + k, 1, w, &status));
        assert_refused(marlik_estimate_lms(BASIS, &rows, 0, estimators + k, w, &status));
    }
    const double covariances[][4] = {{1, 2, 2, 1}, {1, 0.5, 0, 1}, {0, 0, 0, 1}};
    for (int k = 0; k < 3; k++)
        assert_refused(
            marlik_posterior_from_prior(1, (double[]){1, 0}, covariances[k], 1, &posterior));
    assert_null(posterior);
    rows.ld = 9;
    assert_refused(marlik_data_add_rows(data, &rows));
    assert_refused(marlik_data_add_rows(data, NULL));
    assert_refused(marlik_predict(NULL, &rows, w, NULL, NULL));
    marlik_data_free(data);
}

/* The noise is 80 times the rounding of one target, and below that of a sum of them all. */
static void a_far_target_has_the_evidence_of_a_near_one(UNUSED_STATE) {
    Table near = noisy_cubic(), far = near;
    for (int i = 0; i < ROWS; i++) {
        far.t[i] = 1e9 + 5e-5 * near.t[i];
        near.t[i] = far.t[i] - 1e9;
    }
    marlik_evidence found[2];
    double weights[2][WEIGHTS];
    for (int k = 0; k < 2; k++) {
        marlik_data *data = data_of(BASIS, rows_of(k ? &far : &near, 0, 100));
        const marlik_rows rest = rows_of(k ? &far : &near, 100, ROWS - 100);
        assert_ok(marlik_data_add_rows(data, &rest));
        assert_ok(marlik_evidence_maximise(data, &(marlik_prior){0}, &found[k]));
        assert_ok(marlik_estimate(data, MARLIK_INTERCEPT_SHARED, &(marlik_estimator){0}, 1,
                                  weights[k], &(marlik_fit_status){0}));
        marlik_data_free(data);
    }
    assert_int_equal(found[1].status, MARLIK_FIT_OK);
    assert_true(fabs(found[1].log_evidence - found[0].log_evidence) < 1e-6);
    assert_true(fabs(weights[1][0] - 1e9 - weights[0][0]) < 1e-6);
}

#define assert_names(call, reason)                                                                 \
    (assert_refused(call), assert_string_equal(marlik_last_refusal(), reason))

static void a_refusal_names_the_argument(UNUSED_STATE) {
    Table table = noisy_cubic();
    marlik_data *data = data_of(BASIS, rows_of(&table, 0, 10));
    marlik_basis *basis = NULL;
    marlik_fit_status statuses[2];
    double w[2 * WEIGHTS];
    table.c[7] = -1;
    const marlik_rows rows = rows_of(&table, 0, 10);
    const marlik_estimator estimators[] = {{.method = MARLIK_RIDGE}, {.method = MARLIK_LQ}};
    const marlik_part parts[] = {{.size = 2}, {.family = MARLIK_GAUSSIAN, .size = 3}};
    assert_names(marlik_data_add_rows(data, &rows), "rows->weights[7] is -1");
    assert_names(marlik_data_mse(data, w, NULL), "mse is NULL");
    assert_names(marlik_evidence_step(data, &(marlik_prior){0, 1, .beta = -2}),
                 "prior->beta is -2");
    assert_names(marlik_estimate(data, 0, estimators, 2, w, statuses),
                 "estimator 1 has its q out of range");
    assert_names(marlik_basis_create(parts, 2, &(marlik_scale){.max = 1}, 1, &basis),
                 "parts[1].width is 0");
    assert_names(marlik_basis_create(parts, 1, &(marlik_scale){0}, 1, &basis),
                 "scales[0] has no spread");
    marlik_data_free(data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(evidence_is_the_density_of_the_targets),
        cmocka_unit_test(steps_climb_to_the_maximum),
        cmocka_unit_test(one_step_is_the_textbook_formula),
        cmocka_unit_test(a_constant_target_is_predicted_with_no_signal),
        cmocka_unit_test(the_covariance_is_right_with_fewer_rows_than_weights),
        cmocka_unit_test(a_posterior_as_the_next_prior_gives_the_batch_fit),
        cmocka_unit_test(rows_of_weight_zero_and_refused_rows_leave_no_trace),
        cmocka_unit_test(the_size_of_a_batch_does_not_matter),
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(a_far_target_has_the_evidence_of_a_near_one),
        cmocka_unit_test(a_refusal_names_the_argument),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
