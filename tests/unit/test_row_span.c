/* Plain models with more functions than rows, through the span of the rows. */
#include <string.h>

#include "dense_model.h"
#include "infer/shrinkage/basis_posterior.h"
#include "marlik/marlik.h"

enum { N = 20, MORE = 6, LD = N + MORE + 1, M = 60 };

static double phi[LD * M], t[LD], c[LD];

/* Column sizes spread over `decades`, in no order. Row 3 copies row 2, and so does a later row. */
static void make_rows(double decades, double noise) {
    uint64_t seed = 1;
    memset(t, 0, sizeof t);
    for (int j = 0; j < M; j++) {
        const double size = pow(10, -decades * (j * 7 % M) / M), weight = test_normal(&seed);
        for (int i = 0; i < LD; i++) {
            phi[j * LD + i] = i == 3 || i == N + 1 ? phi[j * LD + 2] : size * test_normal(&seed);
            t[i] += weight * phi[j * LD + i];
        }
    }
    for (int i = 0; i < LD; i++) {
        c[i] = 0.5 + test_uniform(&seed);
        t[i] += noise * test_normal(&seed);
    }
}

static marlik_evidence maximum(const double *columns, int n_basis, marlik_intercept intercept) {
    marlik_data *data;
    marlik_evidence evidence;
    assert_int_equal(marlik_data_create(n_basis, &data), MARLIK_OK);
    assert_int_equal(marlik_data_add_rows(data, &(marlik_rows){N, columns, LD, t, c}), MARLIK_OK);
    assert_int_equal(
        marlik_evidence_maximise(data, &(marlik_prior){.intercept = intercept}, &evidence), 0);
    marlik_data_free(data);
    return evidence;
}

static void the_features_have_the_evidence_of_the_functions(UNUSED_STATE) {
    for (int kind = 0; kind < 12; kind++) {
        make_rows(kind % 2 ? 40 : 0, kind / 6 ? 1e-7 : 1e-4);
        Pool pool = {0};
        double psi[LD * N];
        RowSpan span = row_span_new(&pool, M, N);
        assert_int_equal(row_span_compress(&span, phi, N, LD, psi, LD), MARLIK_OK);
        assert_close(maximum(psi, N, kind % 3).log_evidence, maximum(phi, M, kind % 3).log_evidence,
                     kind / 6 ? 1e-4 : 1e-6);
        for (int j = 0; j < M; j++) {
            double rebuilt = 0;
            for (int k = 0; k < N; k++)
                rebuilt += psi[k * LD + 5] * span.v[k * M + j];
            assert_close(rebuilt, phi[j * LD + 5], 1e-13 * fabs(phi[j * LD] + phi[j * LD + 1]));
        }
        pool_release(&pool);
    }
}

static void check_last_row(const BasisPosterior *posterior, const ScaledPrior *prior, int n_rows) {
    static DenseModel dense;
    dense.n = n_rows;
    dense.prior =
        (marlik_prior){prior->intercept, prior->evidence.alpha, .beta = prior->evidence.beta};
    memcpy(dense.t, t, sizeof t);
    memcpy(dense.c, c, sizeof c);
    dense_set_basis(&dense, phi, LD, M, prior->scales);
    dense_log_evidence(&dense);
    const DensePrediction right = dense_predict_row(&dense, phi, LD, M, prior->scales, LD - 1);
    double weights[M], mean = posterior->posterior.weights[0], variance;
    row_span_expand(&posterior->span, posterior->posterior.weights + 1, weights);
    for (int j = 0; j < M; j++)
        mean += weights[j] * phi[j * LD + LD - 1];
    assert_close(mean, right.mean, 1e-10);
    assert_int_equal(basis_posterior_variances(posterior, phi + LD - 1, 1, LD, &variance), 0);
    assert_close(variance, right.variance, 1e-10);
}

static void new_rows_widen_the_span_and_give_the_batch_result(UNUSED_STATE) {
    make_rows(1, 0.1);
    double scales[M];
    for (int j = 0; j < M; j++)
        scales[j] = 1 / (1 + j / 8.0);
    for (int kind = 0; kind < 6; kind++) {
        Pool pool = {0};
        const ScaledPrior prior = {kind % 3, kind % 2 ? scales : NULL, {.alpha = 2, .beta = 50}};
        BasisPosterior posterior;
        double values[N * (M + 2)];
        const RotatedRows rotated = rotated_from_rows(phi, LD, M, &(RowTargets){N, t, c}, values);
        assert_int_equal(basis_posterior_create(&pool, &rotated, &prior, &posterior), MARLIK_OK);
        assert_int_equal(posterior.span.rank, N);
        check_last_row(&posterior, &prior, N);

        assert_int_equal(basis_posterior_widen(&pool, &posterior, phi + N, MORE, LD), MARLIK_OK);
        check_last_row(&posterior, &prior, N);
        double copy[LD * M], rows[MORE * (N + MORE + 2)], lack[MORE];
        memcpy(copy, phi, sizeof phi);
        row_span_project(&posterior.span, copy + N, MORE, LD, rows + MORE, MORE, lack);
        for (int i = 0; i < MORE; i++) {
            assert_close(lack[i], 0, 1e-26);
            rows[i] = 1;
            rows[(N + MORE + 1) * MORE + i] = t[N + i];
            for (int j = 0; j < N + MORE + 2; j++)
                rows[j * MORE + i] *= sqrt(c[N + i]);
        }
        assert_int_equal(posterior_add_rows(&posterior.posterior, rows, MORE, MORE, NULL), 0);
        check_last_row(&posterior, &prior, N + MORE);
        pool_release(&pool);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_features_have_the_evidence_of_the_functions),
        cmocka_unit_test(new_rows_widen_the_span_and_give_the_batch_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
