/* Relevance and sparse priors, by both routes. */
#include <string.h>

#include "dense_model.h"
#include "infer/shrinkage/primal_form.h"
#include "infer/shrinkage/shrinkage.h"
#include "infer/shrinkage/term_covariance.h"

/* The rows past N are fresh. */
enum { N = 40, LD = 44, D = 3, MOST_BASIS = 83, MOST_X = 32 };

static const marlik_intercept intercepts[] = {MARLIK_INTERCEPT_FLAT, MARLIK_INTERCEPT_SHARED,
                                              MARLIK_INTERCEPT_NONE};
static const marlik_scale scales[D] = {{.max = 1}, {.max = 1}, {.max = 1}};

typedef struct {
    Pool pool;
    marlik_basis *basis;
    BasisOutline outline;
    int m;
    double x[LD * D], phi[LD * MOST_BASIS], t[LD], c[LD];
    RowTargets rows;
    ShrinkageSolver *solver;
} Case;

static Case *case_new(int degree, double noise, uint64_t seed) {
    Case *self = test_calloc(1, sizeof *self);
    const marlik_part part = {.family = MARLIK_LEGENDRE, .size = degree};
    assert_int_equal(marlik_basis_create(&part, 1, scales, D, &self->basis), MARLIK_OK);
    self->outline = basis_outline_of(self->basis);
    self->m = marlik_basis_size(self->basis);
    self->rows = (RowTargets){N, self->t, self->c};
    for (int i = 0; i < LD * D; i++)
        self->x[i] = test_uniform(&seed);
    for (int i = 0; i < LD; i++) {
        self->c[i] = 0.5 + 2 * test_uniform(&seed);
        self->t[i] = exp(self->x[i]) * (self->x[LD + i] - 0.5) + noise * test_normal(&seed);
    }
    marlik_basis_evaluate(self->basis, LD, self->x, LD, self->phi, LD);
    return self;
}

static void case_free(Case *self) {
    marlik_basis_free(self->basis);
    pool_release(&self->pool);
    test_free(self);
}

static const Factor *factor_of(Case *self) {
    Factor factor = factor_new(&self->pool, factor_order(self->m));
    FactorMaker maker = factor_maker_new(&self->pool, factor.order);
    assert_int_equal(factor_of_rows(&maker, self->phi, LD, self->m, &self->rows, &factor), 0);
    return POOL_COPY(&self->pool, factor);
}

static ShrinkageFit fit(Case *self, Shrinkage kind, bool is_dual, marlik_prior prior) {
    self->solver =
        shrinkage_solver_new(&self->pool, kind, &(ShrinkageShape){self->outline, N, is_dual});
    assert_int_equal(shrinkage_set_terms(self->solver, self->basis, NULL), MARLIK_OK);
    RotatedRows rows;
    if (is_dual) {
        rows = rotated_from_rows(self->phi, LD, self->m, &self->rows,
                                 POOL_NEW(&self->pool, double, (int64_t)N *factor_order(self->m)));
    } else {
        rows = rotated_from_factor(factor_of(self), self->m);
    }
    ShrinkageFit shrunk;
    assert_int_equal(shrinkage_fit(self->solver, &rows, &prior, &(ThetaStart){0}, &shrunk),
                     MARLIK_OK);
    double means[LD], variances[LD];
    assert_int_equal(shrinkage_predict(self->solver, self->phi, LD, LD, means, variances),
                     MARLIK_OK);
    assert_true(isfinite(shrunk.evidence.log_evidence) && are_finite(means, LD) &&
                are_finite(variances, LD));
    return shrunk;
}

static void traits_follow_their_table(UNUSED_STATE) {
    const marlik_part parts[] = {
        {.family = MARLIK_POLYNOMIAL, .size = 2, .n_inputs = 2, .inputs = (int[]){0, 2}},
        {.family = MARLIK_FOURIER, .size = 2, .n_inputs = 1, .inputs = (int[]){2}}};
    const char *const names[] = {"decay",         "degree 2",   "interactions", "input a",
                                 "input c",       "decay of a", "decay of c",   "degree 2 of a",
                                 "degree 2 of c", "part 1",     "part 2"};
    /* a, c, a^2, a c, c^2, then the sine and cosine of each harmonic. theta_i is 2^i / 1000. */
    const int sums[] = {
        8 + 512,   16 + 512,  3 + 8 + 160 + 512,   7 + 24 + 512,       3 + 16 + 320 + 512,
        16 + 1024, 16 + 1024, 3 + 16 + 320 + 1024, 3 + 16 + 320 + 1024};
    marlik_basis *basis;
    assert_int_equal(marlik_basis_create(parts, 2, scales, D, &basis), MARLIK_OK);
    Pool pool = {0};
    const BasisOutline outline = basis_outline_of(basis);
    TraitTable table = traits_new(&pool, &outline);
    traits_fill(&table, basis, NULL);
    assert_int_equal(table.prior.size, COUNT_OF(names));
    double theta[COUNT_OF(names)], v[COUNT_OF(sums)], total = 0;
    for (int i = 0; i < table.prior.size; i++) {
        char name[32];
        traits_theta_name(&table, i, (const char *[]){"a", "b", "c"}, name, sizeof name);
        assert_string_equal(name, names[i]);
        theta[i] = ldexp(1e-3, i);
    }
    traits_variances(&table, theta, v, NULL);
    for (size_t j = 0; j < COUNT_OF(sums); j++) {
        assert_close(log(v[j] / v[0]), (sums[j] - sums[0]) * 1e-3, 1e-14);
        total += v[j];
    }
    assert_close(total, 1, 1e-15);
    pool_release(&pool);
    marlik_basis_free(basis);
}

typedef struct {
    double misfit[MOST_X], penalty[MOST_X], information[MOST_X * MOST_X];
    TunerValue value;
} Derivatives;

/* With the noise's share in its log_det. */
static TunerValue value_at(const TunerObjective *objective, const double *x, int size) {
    const double signal = objective->prepare(objective->context, x).signal;
    TunerValue value = objective->value(objective->context, exp(x[size - 1]));
    value.log_det += log1p(signal / exp(x[size - 1]));
    return value;
}

static void check_slopes(const TunerObjective *objective, double *x, int size, Derivatives *at) {
    const double h = 1e-5;
    at->value = value_at(objective, x, size);
    assert_int_equal(
        objective->slopes(objective->context,
                          &(TunerSlopes){at->misfit, at->penalty, at->information, .gamma = 0}),
        MARLIK_OK);
    for (int i = 0; i < size; i++) {
        const double kept = x[i];
        x[i] = kept + h;
        const TunerValue above = value_at(objective, x, size);
        x[i] = kept - h;
        const TunerValue below = value_at(objective, x, size);
        x[i] = kept;
        assert_close(at->misfit[i], (above.misfit - below.misfit) / (2 * h), 1e-7);
        assert_close(at->penalty[i], (above.log_det - below.log_det) / (2 * h), 1e-5);
    }
}

static void both_objectives_have_the_slopes_of_their_values(UNUSED_STATE) {
    for (int kind = 0; kind < 6; kind++) {
        Case *self = case_new(kind < 3 ? 3 : 6, 0.05, 1);
        Pool *pool = &self->pool;
        TraitTable table = traits_new(pool, &self->outline);
        traits_fill(&table, self->basis, NULL);
        const int size = table.prior.size + 1;
        double x[MOST_X];
        uint64_t seed = 2;
        for (int i = 0; i < size; i++)
            x[i] = i == size - 1 ? -4 : 0.5 * test_normal(&seed);

        const Problem problem = problem_of(factor_of(self), self->m, intercepts[kind % 3]);
        TunerObjective objective =
            primal_form_objective(primal_form_new(pool, self->m, size), &problem, &table);
        static Derivatives by_weights, by_rows;
        check_slopes(&objective, x, size, &by_weights);

        /* The rows as they are, so that is_dual deals with weights and the intercept. */
        const Problem plain = {.first = 1, .rows = N, .cols = self->m, .a = self->phi, .lda = LD};
        TermCovariance terms = term_covariance_new(pool, N, self->m, size);
        const CovarianceProvider covariance = term_covariance_of(&terms, &plain, &table);
        objective = dual_form_objective(dual_form_new(pool, N, size), &covariance, &self->rows,
                                        problem.intercept);
        check_slopes(&objective, x, size, &by_rows);
        assert_close(by_rows.value.misfit, by_weights.value.misfit, 1e-10);
        assert_close(by_rows.value.log_det, by_weights.value.log_det, 1e-9);
        for (int j = 0; j < size; j++)
            for (int i = j; i < size; i++)
                assert_close(by_rows.information[j * size + i],
                             by_weights.information[j * size + i], 1e-9);
        case_free(self);
    }
}

static void the_routes_give_one_result(UNUSED_STATE) {
    for (int kind = 0; kind < 12; kind++) {
        Case *self = case_new(kind / 6 ? 6 : 3, 0.01, 3);
        self->c[5] = 0;
        self->t[5] = NAN;
        const Shrinkage shrinkage = kind % 2 ? SHRINKAGE_SPARSE : SHRINKAGE_RELEVANCE;
        const marlik_prior prior = {.intercept = intercepts[kind % 3]};
        const ShrinkageFit a = fit(self, shrinkage, false, prior),
                           b = fit(self, shrinkage, true, prior);
        assert_int_equal(a.evidence.status, MARLIK_FIT_OK);
        assert_close(a.evidence.log_evidence, b.evidence.log_evidence, 1e-6);
        assert_close(a.evidence.gamma, b.evidence.gamma, 1e-6);
        assert_int_equal(a.n_terms, b.n_terms);
        for (int j = 0; j <= self->m; j++)
            assert_close(a.weights[j], b.weights[j], 1e-8);
        case_free(self);
    }
}

static void predictions_match_the_definitions(UNUSED_STATE) {
    static DenseModel dense;
    for (int kind = 0; kind < 12; kind++) {
        Case *self = case_new(kind / 6 ? 6 : 3, 0.01, 4);
        const ShrinkageFit shrunk =
            fit(self, kind % 2 ? SHRINKAGE_SPARSE : SHRINKAGE_RELEVANCE, self->m >= N,
                (marlik_prior){.intercept = intercepts[kind % 3]});
        double means[LD], variances[LD], residuals[N], spreads[N];
        assert_int_equal(shrinkage_predict(self->solver, self->phi, LD, LD, means, variances), 0);
        assert_int_equal(
            shrinkage_leave_one_out(self->solver, self->phi, LD, &self->rows, residuals, spreads),
            MARLIK_OK);
        dense.prior = (marlik_prior){intercepts[kind % 3], shrunk.evidence.alpha,
                                     .beta = shrunk.evidence.beta};
        memcpy(dense.t, self->t, sizeof self->t);
        memcpy(dense.c, self->c, sizeof self->c);
        for (dense.n = N - 1; dense.n <= N; dense.n++) {
            dense_set_basis(&dense, self->phi, LD, self->m, shrunk.scales);
            assert_true(shrunk.evidence.log_evidence < dense_log_evidence(&dense) || dense.n < N);
            const int row = dense.n;
            const DensePrediction right =
                dense_predict_row(&dense, self->phi, LD, self->m, shrunk.scales, row);
            const double noise = 1 / (dense.prior.beta * self->c[row]);
            assert_close(row < N ? self->t[row] - residuals[row] : means[row], right.mean, 1e-8);
            assert_close((row < N ? spreads[row] - noise : variances[row]) / right.variance, 1,
                         1e-6);
        }
        case_free(self);
    }
}

static void sparse_finds_the_terms_of_an_exact_function(UNUSED_STATE) {
    const int terms[] = {1, 7, 30, 62};
    for (int route = 0; route < 2; route++) {
        Case *self = case_new(6, 0, 5);
        for (int i = 0; i < N; i++) {
            self->t[i] = 3;
            for (int k = 0; k < 4; k++)
                self->t[i] += pow(-0.1, k) * self->phi[terms[k] * LD + i];
        }
        const ShrinkageFit shrunk = fit(self, SHRINKAGE_SPARSE, route, (marlik_prior){0});
        assert_int_equal(shrunk.evidence.status, MARLIK_FIT_EXACT);
        assert_int_equal(shrunk.n_terms, 4);
        for (int k = 0; k < 4; k++) {
            assert_int_equal(shrunk.terms[k], terms[k]);
            assert_close(shrunk.weights[terms[k] + 1], pow(-0.1, k), 1e-13);
        }
        case_free(self);
    }
}

static void the_posterior_of_an_exact_fit_among_the_rows_has_its_mean(UNUSED_STATE) {
    Case *self = case_new(6, 0, 5);
    for (int i = 0; i < LD; i++)
        self->t[i] = self->phi[i] + 1e-3 * self->phi[4 * LD + i];
    const ShrinkageFit shrunk = fit(self, SHRINKAGE_RELEVANCE, true, (marlik_prior){0});
    assert_int_equal(shrunk.evidence.status, MARLIK_FIT_EXACT);
    BasisPosterior posterior;
    double weights[MOST_BASIS];
    assert_int_equal(shrinkage_posterior(self->solver, &self->pool, &posterior), MARLIK_OK);
    row_span_expand(&posterior.span, posterior.posterior.weights + 1, weights);
    for (int j = 0; j < self->m; j++)
        assert_close(weights[j], (j == 0) + 1e-3 * (j == 4), 1e-8);
    case_free(self);
}

static void noise_seldom_beats_the_constant(UNUSED_STATE) {
    int wins = 0;
    for (uint64_t set = 0; set < 60; set++) {
        Case *self = case_new(6, 0, set);
        uint64_t seed = set + 1000;
        double sum = 0, squares = 0;
        for (int i = 0; i < N; i++) {
            sum += self->t[i] = test_normal(&seed);
            squares += square(self->t[i]);
        }
        self->rows.weights = NULL;
        const double variance = (squares - sum * sum / N) / (N - 1);
        const double constant = -((N - 1) * (log(2 * M_PI * variance) + 1) + log(N)) / 2;
        const ShrinkageFit sparse = fit(self, SHRINKAGE_SPARSE, true, (marlik_prior){0});
        const ShrinkageFit relevance = fit(self, SHRINKAGE_RELEVANCE, true, (marlik_prior){0});
        if (sparse.n_terms == 0)
            assert_close(sparse.evidence.log_evidence, constant, 1e-10);
        wins += fmax(sparse.evidence.log_evidence, relevance.evidence.log_evidence) > constant + 3;
        case_free(self);
    }
    assert_true(wins <= 3);
}

static void the_targets_units_and_the_inputs_order_change_nothing(UNUSED_STATE) {
    for (int kind = 0; kind < 4; kind++) {
        Case *self = case_new(kind / 2 ? 6 : 3, 0.01, 6);
        const Shrinkage shrinkage = kind % 2 ? SHRINKAGE_SPARSE : SHRINKAGE_RELEVANCE;
        const ShrinkageFit before = fit(self, shrinkage, kind / 2, (marlik_prior){0});
        for (int i = 0; i < LD; i++) {
            const double first = self->x[i];
            self->x[i] = self->x[2 * LD + i];
            self->x[2 * LD + i] = first;
            self->t[i] = 1e-6 * (self->t[i] + 1e3);
        }
        marlik_basis_evaluate(self->basis, LD, self->x, LD, self->phi, LD);
        const ShrinkageFit after = fit(self, shrinkage, kind / 2, (marlik_prior){0});
        assert_close(after.evidence.log_evidence + (N - 1) * log(1e-6),
                     before.evidence.log_evidence, 1e-6);
        case_free(self);
    }
}

static void degenerate_rows_give_a_result(UNUSED_STATE) {
    for (int kind = 0; kind < 24; kind++) {
        Case *self = case_new(kind / 12 ? 6 : 2, 0, 7);
        const Shrinkage shrinkage = kind % 2 ? SHRINKAGE_SPARSE : SHRINKAGE_RELEVANCE;
        const bool route = kind / 6 % 2;
        const marlik_prior prior = {.intercept = intercepts[kind % 3]};
        for (self->rows.count = 1; self->rows.count <= 3; self->rows.count++) {
            fit(self, shrinkage, route, prior);
            fit(self, shrinkage, route, (marlik_prior){prior.intercept, 1, .beta = 0});
        }
        self->rows.count = N;
        for (int i = 0; i < N; i++)
            self->t[i] = self->phi[i] - self->phi[4 * LD + i];
        assert_int_equal(fit(self, shrinkage, route, prior).evidence.status, MARLIK_FIT_EXACT);

        for (int i = 0; i < N; i++) {
            self->t[i] = cos(i % 5);
            for (int j = 0; j < self->m; j++)
                self->phi[j * LD + i] = self->phi[j * LD + i % 5];
        }
        fit(self, shrinkage, route, prior);

        for (int i = 0; i < N; i++)
            self->t[i] = prior.intercept == MARLIK_INTERCEPT_FLAT ? 0.1 : 0;
        const ShrinkageFit shrunk = fit(self, shrinkage, route, prior);
        assert_int_equal(shrunk.evidence.status, MARLIK_FIT_NO_SIGNAL);
        assert_close(shrunk.weights[0], self->t[0], 1e-15);
        case_free(self);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(traits_follow_their_table),
        cmocka_unit_test(both_objectives_have_the_slopes_of_their_values),
        cmocka_unit_test(the_routes_give_one_result),
        cmocka_unit_test(predictions_match_the_definitions),
        cmocka_unit_test(sparse_finds_the_terms_of_an_exact_function),
        cmocka_unit_test(the_posterior_of_an_exact_fit_among_the_rows_has_its_mean),
        cmocka_unit_test(noise_seldom_beats_the_constant),
        cmocka_unit_test(the_targets_units_and_the_inputs_order_change_nothing),
        cmocka_unit_test(degenerate_rows_give_a_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
