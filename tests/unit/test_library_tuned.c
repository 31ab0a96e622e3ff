/* ThetaOptimum models and processes through the public headers alone. */
#include <string.h>

#include "dense_model.h"
#include "marlik/marlik.h"

enum { N = 30, LD = N + 1, D = 2, MOST_BASIS = 44 };

static double x[LD * D], phi[LD * MOST_BASIS], t[LD], c[LD];
static const marlik_scale scales[D] = {{.max = 50}, {.max = 50}};

static int make_rows(UNUSED_STATE) {
    uint64_t seed = 1;
    for (int i = 0; i < LD; i++) {
        x[i] = i < 2 ? 50 * i : 50 * test_uniform(&seed);
        x[LD + i] = i / 2 == 1 ? 50 * (i % 2) : 50 * test_uniform(&seed);
        c[i] = 0.5 + test_uniform(&seed);
        t[i] = sin(x[i] / 10) + 0.02 * test_normal(&seed);
    }
    return 0;
}

static void set_dense(DenseModel *dense, const marlik_evidence *evidence) {
    *dense = (DenseModel){.n = N, .prior = {.alpha = evidence->alpha, .beta = evidence->beta}};
    memcpy(dense->t, t, sizeof t);
    memcpy(dense->c, c, sizeof c);
}

static void check_prediction(DensePrediction right, double beta, const double got[3]) {
    assert_close(got[0], right.mean, 1e-8);
    assert_close(got[1], sqrt(right.variance + 1 / (beta * c[N])), 1e-8);
    assert_close(got[2], sqrt(right.variance), 1e-8);
}

static void tuned_models_match_the_definitions(UNUSED_STATE) {
    static DenseModel dense;
    for (int kind = 0; kind < 9; kind++) {
        const marlik_part part = {.family = MARLIK_LEGENDRE, .size = kind / 3 * 4};
        marlik_basis *basis;
        assert_int_equal(marlik_basis_create(&part, 1, scales, D, &basis), MARLIK_OK);
        marlik_basis_evaluate(basis, LD, x, LD, phi, LD);
        marlik_tuned *tuned;
        assert_int_equal(marlik_tuned_from_rows(basis, kind % 3, &(marlik_rows){N, phi, LD, t, c},
                                                &(marlik_prior){0}, &tuned),
                         MARLIK_OK);
        marlik_basis_free(basis);
        const marlik_tuned_result result = marlik_tuned_describe(tuned);
        double roots[MOST_BASIS], got[3];
        for (int j = 0; j < result.n_basis; j++)
            roots[j] = sqrt(result.variances[j]);
        set_dense(&dense, &result.evidence);
        dense_set_basis(&dense, phi, LD, result.n_basis, roots);
        const double paid = dense_log_evidence(&dense) - result.evidence.log_evidence;
        assert_true(result.n_theta > 0 ? paid > 1 : fabs(paid) < 1e-8);
        assert_int_equal(marlik_tuned_predict(tuned, &(marlik_rows){1, phi + N, LD, NULL, c + N},
                                              got, got + 1, got + 2),
                         MARLIK_OK);
        check_prediction(dense_predict_row(&dense, phi, LD, result.n_basis, roots, N),
                         result.evidence.beta, got);
        char name[16];
        marlik_tuned_theta_name(tuned, 0, NULL, name, sizeof name);
        assert_string_equal(name, result.n_theta > 0 ? "decay" : "");
        marlik_tuned_free(tuned);
    }
}

static long double matern(const double *theta, int row, int other) {
    long double squares = 0;
    for (int d = 0; d < D; d++)
        squares += powl((x[d * LD + row] - x[d * LD + other]) / 50 / exp(theta[d]), 2);
    const long double r = sqrtl(3 * squares);
    return (1 + r) * expl(-r);
}

static void a_process_matches_the_definitions(UNUSED_STATE) {
    static DenseModel dense;
    marlik_process *process;
    assert_int_equal(marlik_process_create(&(marlik_covariance){D, .smoothness = 1.5},
                                           &(marlik_rows){N, x, LD, t, c}, &(marlik_prior){0},
                                           &process),
                     MARLIK_OK);
    const marlik_process_result result = marlik_process_describe(process);
    assert_int_equal(result.n_theta, D);
    assert_true(result.theta[1] > result.theta[0] + 2);
    char name[32];
    marlik_process_theta_name(process, 1, NULL, name, sizeof name);
    assert_string_equal(name, "ln_length(x2)");
    set_dense(&dense, &result.evidence);
    long double cross[N];
    for (int i = 0; i < N; i++) {
        cross[i] = matern(result.theta, i, N);
        for (int j = 0; j < N; j++)
            dense.k[i][j] = matern(result.theta, i, j);
    }
    dense_log_evidence(&dense);
    double got[3];
    assert_int_equal(marlik_process_predict(process, &(marlik_rows){1, x + N, LD, NULL, c + N}, got,
                                            got + 1, got + 2),
                     MARLIK_OK);
    check_prediction(dense_predict(&dense, cross, 1), result.evidence.beta, got);
    marlik_process_free(process);
}

static void many_inputs_refuse_relevance_but_not_sparse(UNUSED_STATE) {
    enum { WIDE = 1025 };
    static marlik_scale unit[WIDE];
    static double wide[N * WIDE];
    uint64_t seed = 2;
    double target[N];
    for (int i = 0; i < N * WIDE; i++)
        wide[i] = test_normal(&seed);
    for (int i = 0; i < N; i++)
        target[i] = wide[700 * N + i] + 0.1 * test_normal(&seed);
    marlik_basis *basis;
    const marlik_part part = {.family = MARLIK_LINEAR, .size = WIDE, .raw = true};
    assert_int_equal(marlik_basis_create(&part, 1, unit, WIDE, &basis), MARLIK_OK);
    const marlik_rows rows = {.count = N, .phi = wide, .t = target};
    const marlik_prior prior = {0};
    marlik_tuned *tuned;
    assert_int_equal(marlik_tuned_from_rows(basis, MARLIK_RELEVANCE, &rows, &prior, &tuned),
                     MARLIK_TOO_LARGE);
    assert_null(tuned);
    assert_int_equal(marlik_tuned_from_rows(basis, MARLIK_SPARSE, &rows, &prior, &tuned), 0);
    assert_close(marlik_tuned_describe(tuned).variances[700], 1, 0);
    marlik_tuned_free(tuned);
    marlik_basis_free(basis);

    marlik_process *process;
    assert_int_equal(marlik_process_create(&(marlik_covariance){WIDE, .smoothness = 2.5}, &rows,
                                           &prior, &process),
                     MARLIK_TOO_LARGE);
    assert_int_equal(
        marlik_process_create(&(marlik_covariance){1, .smoothness = 2}, &rows, &prior, &process),
        MARLIK_BAD_ARGUMENT);
    assert_string_equal(marlik_last_refusal(), "covariance->smoothness is 2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tuned_models_match_the_definitions),
        cmocka_unit_test(a_process_matches_the_definitions),
        cmocka_unit_test(many_inputs_refuse_relevance_but_not_sparse),
    };
    return cmocka_run_group_tests(tests, make_rows, NULL);
}
