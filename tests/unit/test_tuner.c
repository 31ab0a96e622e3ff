/* The optimiser and the route among the rows, on a Gaussian covariance with one length. */
#include "dense_model.h"
#include "infer/dual_form.h"

enum { N = 40 };

static const marlik_intercept intercepts[] = {MARLIK_INTERCEPT_FLAT, MARLIK_INTERCEPT_SHARED,
                                              MARLIK_INTERCEPT_NONE};
static const double prior_mean = -1, prior_sd = 1.5;

typedef struct {
    Pool pool;
    DualForm *model;
    CovarianceProvider covariance;
    RowTargets rows;
    double x[N], t[N], c[N], length;
} Case;

static double correlation(double length, double a, double b) {
    return exp(-square((a - b) / length) / 2);
}

static void fill(void *context, const double *theta, double *k) {
    Case *self = context;
    const int n = self->rows.count;
    self->length = exp(theta[0]);
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            k[j * n + i] = i < j ? NAN : correlation(self->length, self->x[i], self->x[j]);
}

static void differentiate(void *context, double *w, const double *a, double *traces,
                          double *products) {
    const Case *self = context;
    const int n = self->rows.count;
    traces[0] = 0;
    for (int i = 0; i < n; i++) {
        products[i] = 0;
        for (int j = 0; j < n; j++) {
            const double slope = square((self->x[i] - self->x[j]) / self->length) *
                                 correlation(self->length, self->x[i], self->x[j]);
            traces[0] += slope * w[MIN(i, j) * n + MAX(i, j)];
            products[i] += slope * a[j];
        }
    }
}

static void case_open(Case *self, double noise, uint64_t seed) {
    *self = (Case){.covariance = {self, {1, &prior_mean, &prior_sd, NULL}, fill, differentiate},
                   .rows = {N, self->t, self->c}};
    self->model = dual_form_new(&self->pool, N, 1);
    assert_non_null(self->model);
    for (int i = 0; i < N; i++) {
        self->x[i] = test_uniform(&seed);
        self->c[i] = 0.5 + 2 * test_uniform(&seed);
        self->t[i] = 2 + sin(9 * self->x[i]) + noise * test_normal(&seed) / sqrt(self->c[i]);
    }
}

static ThetaOptimum tune(Case *self, marlik_prior prior, ThetaStart start) {
    ThetaOptimum tuned;
    assert_int_equal(
        dual_form_tune(self->model, &self->covariance, &self->rows, &prior, &start, &tuned),
        MARLIK_OK);
    assert_true(isfinite(tuned.evidence.log_evidence) && isfinite(tuned.evidence.beta) &&
                tuned.evidence.alpha > 0 && isfinite(tuned.theta[0]));
    return tuned;
}

/* Of the rows other than `omitted`. Returns the log evidence. */
static double dense_fit(DenseModel *dense, const Case *self, marlik_prior prior, double theta,
                        int omitted) {
    *dense = (DenseModel){.n = N - (omitted < N), .prior = prior};
    for (int i = 0; i < dense->n; i++) {
        const int row = i + (i >= omitted);
        dense->t[i] = self->t[row];
        dense->c[i] = self->c[row];
        for (int j = 0; j < dense->n; j++)
            dense->k[i][j] = correlation(exp(theta), self->x[row], self->x[j + (j >= omitted)]);
    }
    return dense_log_evidence(dense);
}

static DensePrediction dense_at(const DenseModel *dense, const Case *self, int omitted, double x) {
    long double cross[N];
    for (int i = 0; i < dense->n; i++)
        cross[i] = correlation(self->length, self->x[i + (i >= omitted)], x);
    return dense_predict(dense, cross, 1);
}

static void a_fit_matches_the_definitions(UNUSED_STATE) {
    static DenseModel dense;
    Case self;
    case_open(&self, 0.1, 1);
    for (int kind = 0; kind < 6; kind++) {
        const marlik_prior prior = {intercepts[kind % 3], kind < 3 ? 0.7 : INFINITY, .beta = 90};
        const double theta = -1.6, x = 1.05;
        double log_evidence, cross[N], kernel[N], mean, variance, residuals[N], variances[N];
        assert_int_equal(
            dual_form_fit(self.model, &self.covariance, &self.rows, &prior, &theta, &log_evidence),
            MARLIK_OK);
        assert_close(log_evidence, dense_fit(&dense, &self, prior, theta, N), 1e-9);
        for (int i = 0; i < N; i++)
            cross[i] = kernel[i] = correlation(exp(theta), self.x[i], x);
        dual_form_predict(self.model, cross, 1, &(double){1}, &mean, &variance);
        assert_close(mean, dense_at(&dense, &self, N, x).mean, 1e-10);
        assert_close(variance, dense_at(&dense, &self, N, x).variance, 1e-11);

        dual_form_kernel(self.model, kernel, 1);
        double smoothed = 0;
        for (int i = 0; i < N; i++)
            smoothed += kernel[i] * self.t[i];
        assert_close(smoothed, mean, 1e-10);

        dual_form_leave_one_out(self.model, residuals, variances);
        dense_fit(&dense, &self, prior, theta, 7);
        const DensePrediction left_out = dense_at(&dense, &self, 7, self.x[7]);
        assert_close(residuals[7], self.t[7] - left_out.mean, 1e-10);
        assert_close(variances[7], left_out.variance + 1 / (90 * self.c[7]), 1e-11);
    }
    pool_release(&self.pool);
}

/* What the optimiser maximises, at any theta, alpha and beta. */
static double score_at(Case *self, marlik_intercept intercept, const double x[3]) {
    const TunerObjective objective =
        dual_form_objective(self->model, &self->covariance, &self->rows, intercept);
    const double signal = objective.prepare(objective.context, x).signal, lambda = exp(x[1] - x[2]);
    const TunerValue value = objective.value(objective.context, lambda);
    return tuner_log_likelihood(&objective.totals, value, exp(x[2])) -
           square((x[0] - prior_mean) / prior_sd) / 2 - log1p(signal / lambda) / 2;
}

static void no_nearby_point_scores_much_higher(UNUSED_STATE) {
    Case self;
    case_open(&self, 0.1, 2);
    for (int kind = 0; kind < 12; kind++) {
        const marlik_prior prior = {intercepts[kind % 3], kind / 3 % 2 ? 0.5 : 0,
                                    .beta = kind / 6 ? 60 : 0};
        const ThetaOptimum tuned = tune(&self, prior, (ThetaStart){0});
        assert_int_equal(tuned.evidence.status, MARLIK_FIT_OK);
        assert_true(prior.alpha == 0 || tuned.evidence.alpha == prior.alpha);
        assert_true(prior.beta == 0 || tuned.evidence.beta == prior.beta);
        const double x[3] = {tuned.theta[0], log(tuned.evidence.alpha), log(tuned.evidence.beta)};
        assert_close(score_at(&self, prior.intercept, x), tuned.score, 1e-8);
        uint64_t seed = 3;
        for (int trial = 0; trial < 60; trial++) {
            const double near[3] = {x[0] + 0.05 * test_normal(&seed),
                                    x[1] + (prior.alpha == 0) * 0.3 * test_normal(&seed),
                                    x[2] + (prior.beta == 0) * 0.1 * test_normal(&seed)};
            assert_true(score_at(&self, prior.intercept, near) < tuned.score + 0.05);
        }
    }
    pool_release(&self.pool);
}

/* The profile of a length is skewed, and the method is good to about a nat. */
static void laplace_agrees_with_quadrature(UNUSED_STATE) {
    enum { SETS = 16 };
    double errors = 0, terms = 0;
    for (uint64_t seed = 0; seed < SETS; seed++) {
        Case self;
        case_open(&self, 0.2, seed);
        const ThetaOptimum tuned = tune(&self, (marlik_prior){0}, (ThetaStart){0});
        const double spacing = 0.04;
        double integral = 0;
        for (int node = -100; node < 50; node++) {
            const double theta = node * spacing;
            const ThetaOptimum at =
                tune(&self, (marlik_prior){0}, (ThetaStart){&theta, .held = true});
            assert_true(at.theta[0] == theta);
            integral += exp(at.evidence.log_evidence - at.laplace - tuned.evidence.log_evidence -
                            square((theta - prior_mean) / prior_sd) / 2);
        }
        const double error = log(integral * spacing / (prior_sd * sqrt(2 * M_PI)));
        errors += fabs(error);
        terms -= tuned.laplace;
        pool_release(&self.pool);
    }
    assert_true(errors / SETS < 1 && errors < terms / 2);
}

static void a_warm_start_at_the_maximum_stays_there(UNUSED_STATE) {
    Case self;
    case_open(&self, 0.1, 4);
    const ThetaOptimum cold = tune(&self, (marlik_prior){0}, (ThetaStart){0});
    const ThetaOptimum warm = tune(&self, (marlik_prior){0}, tuner_warm_start(&cold));
    assert_true(warm.evaluations < cold.evaluations / 2);
    assert_close(warm.score, cold.score, 0.03);
    pool_release(&self.pool);
}

static void degenerate_rows_give_a_result(UNUSED_STATE) {
    Case self;
    case_open(&self, 0, 5);
    ThetaOptimum tuned = tune(&self, (marlik_prior){0}, (ThetaStart){0});
    assert_int_equal(tuned.evidence.status, MARLIK_FIT_EXACT);
    assert_true(tuned.evidence.beta > 1e10);

    for (int i = N / 2; i < N; i++) {
        self.t[i] = self.t[i - N / 2] += i % 2 * 0.3;
        self.x[i] = self.x[i - N / 2];
    }
    tune(&self, (marlik_prior){0}, (ThetaStart){0});
    for (self.rows.count = 1; self.rows.count <= 3; self.rows.count++)
        for (int kind = 0; kind < 6; kind++)
            tune(&self, (marlik_prior){intercepts[kind % 3], kind < 3, .beta = 0}, (ThetaStart){0});

    self.rows.count = N;
    for (int i = 0; i < N; i++)
        self.t[i] = 0.1;
    tuned = tune(&self, (marlik_prior){0}, (ThetaStart){0});
    assert_int_equal(tuned.evidence.status, MARLIK_FIT_NO_SIGNAL);
    assert_close(dual_form_weights(self.model).w0, 0.1, 0);
    tuned = tune(&self, (marlik_prior){0}, (ThetaStart){.least_noise = 0.25});
    assert_close(tuned.evidence.beta, 4, 0);
    pool_release(&self.pool);
}

/* ln p rises without end along theta. */
static PriorScale prepare_slope(void *context, const double *theta) {
    *(double *)context = theta[0];
    return (PriorScale){1, 1e-9};
}

static TunerValue value_of_slope(void *context, double lambda) {
    (void)lambda;
    return (TunerValue){1, -*(double *)context};
}

static marlik_status slopes_of_slope(void *context, TunerSlopes *slopes) {
    (void)context;
    slopes->penalty[0] = -1;
    return MARLIK_OK;
}

static void an_endless_search_says_so(UNUSED_STATE) {
    Pool pool = {0};
    double theta = 0;
    const TunerObjective objective = {
        &theta, {.n = 10, .max_beta = 1e30}, 1, prepare_slope, value_of_slope, slopes_of_slope};
    ThetaOptimum tuned;
    assert_int_equal(tuner_maximise(tuner_new(&pool, 1), &objective,
                                    &(ThetaPrior){1, &prior_mean, &(double){1e3}, NULL},
                                    &(marlik_prior){.alpha = 1, .beta = 1}, &(ThetaStart){0},
                                    &tuned),
                     MARLIK_OK);
    assert_int_equal(tuned.evidence.status, MARLIK_FIT_NOT_CONVERGED);
    assert_true(isfinite(tuned.evidence.log_evidence) && tuned.theta[0] > 100);
    pool_release(&pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fit_matches_the_definitions),
        cmocka_unit_test(no_nearby_point_scores_much_higher),
        cmocka_unit_test(laplace_agrees_with_quadrature),
        cmocka_unit_test(a_warm_start_at_the_maximum_stays_there),
        cmocka_unit_test(degenerate_rows_give_a_result),
        cmocka_unit_test(an_endless_search_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
