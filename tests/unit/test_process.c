#include "check.h"

#include <lapacke.h>
#include <string.h>

#include "builds.h"
#include "covariance/pairs.h"
#include "model/dual/draws.h"
#include "model/inducing/centres.h"

#define assert_ok(call) assert_int_equal(call, MARLIK_OK)

enum { D = 3, N = 75, N_NEW = 20, MOST_THETA = 16 };

static const marlik_scale scales[D] = {[2].n_levels = 4};
static const InputKinds last_is_category = {.scales = scales};
static const marlik_prior tune_all = {MARLIK_INTERCEPT_FLAT, 0, .beta = 0};
static Pool pool;

static int release(UNUSED_STATE) {
    pool_release(&pool);
    return 0;
}

static double *doubles(int count) {
    return POOL_NEW(&pool, double, count);
}

/* Two numbers and a category of four levels, or the first of those. */
static ProcessRows make_rows(int n, int n_inputs, double noise, uint64_t seed) {
    Points inputs = points_new(&pool, n, n_inputs);
    double *targets = doubles(n), *weights = doubles(n);
    for (inputs.n = 0; inputs.n < n; inputs.n++) {
        const double x[D] = {test_uniform(&seed), test_uniform(&seed), inputs.n % 4};
        for (int d = 0; d < n_inputs; d++)
            points_column(&inputs, d)[inputs.n] = x[d];
        weights[inputs.n] = 0.5 + test_uniform(&seed);
        targets[inputs.n] = 2 + sin(5 * x[0]) + (n_inputs == D ? x[0] * x[1] + 0.3 * x[2] : 0) +
                            noise * test_normal(&seed) / sqrt(weights[inputs.n]);
    }
    return (ProcessRows){inputs, targets, weights};
}

static ProcessRows some_rows(const ProcessRows *rows, int first, int count) {
    return (ProcessRows){points_view(&rows->inputs, first, count), rows->targets + first,
                         rows->weights + first};
}

static Covariance *at_prior_mean(CovarianceSpec spec) {
    Covariance *covariance = POOL_NEW(&pool, Covariance, 1);
    assert_ok(covariance_init(covariance, &spec));
    assert_int_equal(covariance->n_theta, covariance_theta_count(&spec));
    return covariance;
}

/* Each of the eighteen kinds, with a category and a season, at a theta of no special value. */
enum { N_KINDS = 18 };
static Covariance *kind_of(int kind) {
    Covariance *covariance =
        at_prior_mean((CovarianceSpec){kind / 3, kind % 3, D, last_is_category, 1, 0.37});
    double theta[MOST_THETA];
    uint64_t seed = kind;
    for (int i = 0; i < covariance->n_theta; i++)
        theta[i] = 0.6 * test_normal(&seed) - 0.5;
    covariance_set(covariance, theta);
    return covariance;
}

static Process *new_process(int n, int n_inputs) {
    Process *process = POOL_NEW(&pool, Process, 1);
    *process = process_new(&pool, n, n_inputs, MOST_THETA);
    return process;
}

static double correlation(int smoothness, double r) {
    if (smoothness == SMOOTHNESS_1_2)
        return exp(-r);
    if (smoothness == SMOOTHNESS_3_2)
        return (1 + sqrt(3) * r) * exp(-sqrt(3) * r);
    if (smoothness == SMOOTHNESS_5_2)
        return (1 + sqrt(5) * r + 5 * r * r / 3) * exp(-sqrt(5) * r);
    return exp(-r * r / 2);
}

static double radial(int smoothness, const double *delta, const double *ln_lengths) {
    double r2 = 0;
    for (int d = 0; d < D; d++)
        r2 += square(delta[d] / exp(ln_lengths[d]));
    return correlation(smoothness, sqrt(r2));
}

static double by_formula(int kind, const Covariance *covariance, const double *delta) {
    const double *theta = covariance->theta, *rest = theta + covariance->n_theta - 4;
    double k = kind / 3 == FORM_PRODUCT ? 1 : radial(kind % 3, delta, theta);
    if (kind / 3 == FORM_OBLIQUE) {
        const double y0 = delta[0] / exp(theta[0]), y1 = delta[1] / exp(theta[1]), s = theta[D] / 4;
        k = radial(kind % 3, (double[]){y0 + s * y1, y1 + s * y0, delta[2]},
                   (double[]){0, 0, theta[2]});
    }
    if (kind / 3 == FORM_ISOTROPIC)
        k = radial(kind % 3, delta, (double[]){theta[0], theta[0], theta[0]});
    if (kind / 3 == FORM_ROUGH)
        k += exp(theta[D]) * radial(SMOOTHNESS_1_2, delta, theta + D + 1);
    if (kind / 3 == FORM_TWO_SCALE)
        k += exp(theta[D]) * radial(SMOOTHNESS_3_2, delta, theta + D + 1);
    for (int d = 0; kind / 3 == FORM_PRODUCT && d < D; d++) {
        const double p = 1 / (1 + exp(-theta[D + d]));
        k *= 1 - p + p * correlation(kind % 3, fabs(delta[d]) / exp(theta[d]));
    }
    return k + exp(rest[0]) * (delta[2] == 0 && kind / 3 != FORM_ISOTROPIC) +
           exp(rest[1] - 2 * square(sin(M_PI * delta[1] / 0.37) / exp(rest[2])) -
               square(delta[1] / exp(rest[3])) / 2);
}

static void every_build_follows_the_formulas(UNUSED_STATE) {
    const Points points = make_rows(N, D, 0, 1).inputs;
    for (int kind = 0; kind < N_KINDS; kind++)
        for (int build = 0; build < N_BUILDS; build++) {
            const Covariance *covariance = kind_of(kind);
            double k[N + 1] = {[N] = -1}, delta[D];
            BUILD_OF(pairs_fill, build)(covariance, &points, points.u + 5, points.ld, NULL, k);
            for (int i = 0; i < N; i++) {
                for (int d = 0; d < D; d++)
                    delta[d] = points_column(&points, d)[i] - points_column(&points, d)[5];
                delta[2] = delta[2] != 0;
                assert_close(k[i], by_formula(kind, covariance, delta), 1e-14);
            }
            assert_close(k[5], covariance_at_zero(covariance), 1e-15);
            assert_close(k[N], -1, 0);
        }
}

static void check_slope(const Covariance *covariance, int index, const Points *points,
                        const double *p, const double *a, double trace, const double *product) {
    static double k[2][N * N];
    const double step = 1e-5;
    for (int side = 0; side < 2; side++) {
        Covariance moved = *covariance;
        moved.theta[index] += side ? step : -step;
        covariance_set(&moved, moved.theta);
        covariance_between(&moved, points, points, k[side], N);
    }
    double sum = 0;
    for (int i = 0; i < N; i++) {
        double row = 0;
        for (int j = 0; j < N; j++) {
            const double slope = (k[1][j * N + i] - k[0][j * N + i]) / (2 * step);
            sum += slope * p[MIN(i, j) * N + MAX(i, j)];
            row += slope * a[j];
        }
        assert_close(product[i], row, 1e-8);
    }
    assert_close(trace, sum, 1e-7);
}

static void slopes_match_finite_differences(UNUSED_STATE) {
    Points points = make_rows(N, D, 0, 2).inputs;
    double *p = doubles(N * N), *work = doubles(covariance_work_size(N, MOST_THETA));
    double a[N], traces[MOST_THETA], products[N * MOST_THETA];
    uint64_t seed = 3;
    for (int j = 0; j < N; j++) {
        a[j] = test_normal(&seed);
        for (int i = 0; i < N; i++)
            p[j * N + i] = i >= j ? test_normal(&seed) : NAN;
    }
    for (int kind = 0; kind < N_KINDS; kind++)
        for (int build = 0; build < N_BUILDS; build++) {
            const Covariance *covariance = kind_of(kind);
            points.squares = NULL;
            if (kind % 2 == 0)
                covariance_measure(covariance, &points, doubles(N * N));
            BUILD_OF(pairs_contract, build)(covariance, &points, p, N, a, traces, products, work);
            for (int i = 0; i < covariance->n_theta; i++)
                check_slope(covariance, i, &points, p, a, traces[i], products + i * N);
        }
}

static void theta_is_named_and_limited(UNUSED_STATE) {
    const Covariance *covariance = kind_of(3 * FORM_TWO_SCALE);
    char all[512] = "";
    for (int i = 0, at = 0; i < covariance->n_theta; i++, all[at++] = ' ')
        at += covariance_theta_name(covariance, i, (const char *[]){"a", "day", "site"}, all + at,
                                    sizeof all - at);
    assert_string_equal(all, "ln_length(a) ln_length(day) ln_length(site) ln_fine_weight "
                             "ln_fine_length(a) ln_fine_length(day) ln_fine_length(site) "
                             "ln_intercept_weight(site) ln_season_weight(day) ln_season_width(day) "
                             "ln_season_memory(day) ");
    Covariance other;
    CovarianceSpec spec = {.form = FORM_PRODUCT, .n_inputs = MAX_COVARIANCE_THETA / 2};
    assert_ok(covariance_init(&other, &spec));
    spec.n_inputs++;
    assert_int_equal(covariance_init(&other, &spec), MARLIK_TOO_LARGE);
    spec = (CovarianceSpec){FORM_RADIAL, SMOOTHNESS_3_2, D, last_is_category, 2, 0.5};
    assert_int_equal(covariance_init(&other, &spec), MARLIK_BAD_ARGUMENT);
}

static void every_build_measures_many_inputs(UNUSED_STATE) {
    enum { WIDE = 301, ROWS = 37, LD = 40 };
    static marlik_scale wide[WIDE];
    Points points = points_new(&pool, ROWS, WIDE);
    points.n = ROWS;
    uint64_t seed = 1;
    for (int d = 0; d < WIDE; d++) {
        wide[d].n_levels = d % 7 == 0 ? 3 : 0;
        for (int i = 0; i < ROWS; i++)
            points_column(&points, d)[i] =
                wide[d].n_levels ? floor(3 * test_uniform(&seed)) : test_uniform(&seed);
    }
    for (int run = 0; run < 2 * N_BUILDS; run++) {
        const bool lower = run % 2;
        double *out = doubles(LD * LD);
        BUILD_OF(pairs_measure, run / 2)
        ((InputKinds){.scales = wide}, &points, &points, lower, out, LD);
        for (int j = 0; j < LD; j++)
            for (int i = 0; i < LD; i++) {
                double sum = 0;
                for (int d = 0; d < WIDE && MAX(i, j) < ROWS && (i >= j || !lower); d++) {
                    const double delta =
                        points_column(&points, d)[i] - points_column(&points, d)[j];
                    sum += wide[d].n_levels ? delta != 0 : square(delta);
                }
                assert_close(out[j * LD + i], sum, 1e-12);
            }
    }
}

static void a_slant_is_inherited_from_the_same_pair_of_columns(UNUSED_STATE) {
    Covariance *whole = at_prior_mean((CovarianceSpec){FORM_OBLIQUE, .n_inputs = 4});
    covariance_set(whole, (double[]){0, 1, 2, 3, 0.1, 0.2, 0.3, 1.2, 1.3, 2.3});
    const int left[] = {0, 2, 3};
    Covariance *smaller =
        at_prior_mean((CovarianceSpec){FORM_OBLIQUE, .n_inputs = 3, {.columns = left}});
    covariance_inherit(smaller, whole);
    const double expected[] = {0, 2, 3, 0.2, 0.3, 2.3};
    assert_memory_equal(smaller->theta, expected, sizeof expected);
}

static void each_row_gains_its_predictive_density(UNUSED_STATE) {
    const ProcessRows rows = make_rows(N, D, 0.1, 4), first = some_rows(&rows, 0, N - N_NEW);
    Process *grown = new_process(N, D);
    for (int intercept = 0; intercept < 3; intercept++) {
        const marlik_prior prior = {intercept, 0.7, .beta = 80};
        assert_ok(process_fit(grown, kind_of(4), &first, &prior));
        double mean = 0, variance = 0;
        for (int i = N - N_NEW; i < N; i++) {
            const ProcessRows row = some_rows(&rows, i, 1), so_far = some_rows(&rows, 0, i + 1);
            const double before = grown->log_evidence;
            process_predict(grown, &row.inputs, &mean, &variance);
            variance += 1 / (prior.beta * row.weights[0]);
            assert_ok(process_fit(grown, kind_of(4), &so_far, &prior));
            assert_close(-2 * (grown->log_evidence - before),
                         log(2 * M_PI * variance) + square(row.targets[0] - mean) / variance, 1e-9);
        }
        assert_int_equal(process_fit(new_process(N - 1, D), kind_of(4), &rows, &prior),
                         MARLIK_TOO_LARGE);
    }
}

static void a_row_of_weight_zero_is_left_out(UNUSED_STATE) {
    ProcessRows rows = make_rows(N, D, 0.1, 5);
    const marlik_prior prior = {MARLIK_INTERCEPT_FLAT, 0.7, .beta = 80};
    Process *process = new_process(N, D);
    double residuals[N], variances[N], weights[N], kernel[N - 1], mean = 0, variance = 0;
    assert_ok(process_fit(process, kind_of(7), &rows, &prior));
    dual_form_leave_one_out(process->model, residuals, variances);
    memcpy(weights, rows.weights, sizeof weights);
    weights[0] = 0;
    assert_ok(process_fit(process, kind_of(7), &(ProcessRows){rows.inputs, rows.targets, weights},
                          &prior));
    rows.inputs.n = 1;
    process_predict(process, &rows.inputs, &mean, &variance);
    assert_close(rows.targets[0] - mean, residuals[0], 1e-10);
    assert_close(variance + 1 / (prior.beta * rows.weights[0]), variances[0], 1e-10);
    process_equivalent_kernel(process, &rows.inputs, kernel);
    for (int i = 1; i < N; i++)
        mean -= kernel[i - 1] * rows.targets[i];
    assert_close(mean, 0, 1e-10);
}

static double error_on(Process *process, const ProcessRows *rows) {
    const int n = rows->inputs.n;
    double *means = doubles(n), *variances = doubles(n), sum = 0;
    process_predict(process, &rows->inputs, means, variances);
    for (int i = 0; i < n; i++) {
        assert_true(isfinite(variances[i]) && variances[i] >= 0);
        sum += square(means[i] - rows->targets[i]);
    }
    return sqrt(sum / n);
}

static void tuning_finds_the_noise_and_can_be_remade(UNUSED_STATE) {
    enum { ROWS = 450 };
    const ProcessRows rows = make_rows(ROWS, D, 0.1, 6), fresh = make_rows(300, D, 0, 7);
    Process *process = new_process(ROWS, D), *remade = new_process(ROWS, D);
    for (int form = 0; form <= FORM_OBLIQUE; form++) {
        const Covariance *covariance =
            at_prior_mean((CovarianceSpec){form, SMOOTHNESS_5_2, D, last_is_category, 0, 0});
        ThetaOptimum cold, warm;
        assert_ok(process_tune(process, covariance, &rows, &tune_all, &(ThetaStart){0}, &cold));
        assert_int_equal(cold.evidence.status, MARLIK_FIT_OK);
        assert_close(1 / sqrt(cold.evidence.beta), 0.1, 0.01);
        assert_true(error_on(process, &fresh) < 0.04);
        assert_ok(process_fit(remade, &process->covariance, &rows, &process->prior));
        assert_close(remade->log_evidence, process->log_evidence, 1e-7);
        assert_close(error_on(remade, &fresh), error_on(process, &fresh), 1e-10);
        const ThetaStart start = tuner_warm_start(&cold);
        assert_ok(process_tune(remade, covariance, &rows, &tune_all, &start, &warm));
        assert_true(warm.evaluations <= 3);
        assert_close(warm.score, cold.score, 0.05);
    }
}

/* On so many rows, the first two leeways take their traces from probes. */
static void a_search_with_leeway_ends_near_the_maximum_and_sooner(UNUSED_STATE) {
    enum { ROWS = 200 };
    const double leeways[] = {ROUGH_LEEWAY, USUAL_LEEWAY, 0.1};
    Process *process = new_process(ROWS, D), *remade = new_process(ROWS, D);
    int n_saved = 0;
    for (int form = 0; form <= FORM_OBLIQUE; form++) {
        const ProcessRows rows = make_rows(ROWS, D, 0.1, 20 + form);
        const Covariance *covariance =
            at_prior_mean((CovarianceSpec){form, SMOOTHNESS_5_2, D, last_is_category, 0, 0});
        ThetaStart start = {.theta = covariance->theta};
        ThetaOptimum exact, rough;
        assert_ok(process_tune(process, covariance, &rows, &tune_all, &start, &exact));
        for (size_t i = 0; i < COUNT_OF(leeways); i++) {
            start.leeway = leeways[i];
            assert_ok(process_tune(process, covariance, &rows, &tune_all, &start, &rough));
            assert_close(rough.score, exact.score, start.leeway);
            assert_close(rough.evidence.log_evidence, exact.evidence.log_evidence,
                         2 * start.leeway + 0.3);
            assert_ok(process_fit(remade, &process->covariance, &rows, &process->prior));
            assert_close(remade->log_evidence, process->log_evidence, 1e-7);
            n_saved += exact.evaluations - rough.evaluations;
        }
    }
    assert_true(n_saved > 0);
}

static void fast_waves_are_not_taken_for_noise(UNUSED_STATE) {
    ProcessRows rows = make_rows(120, 1, 0, 8);
    double targets[120];
    uint64_t seed = 9;
    for (int i = 0; i < 120; i++)
        targets[i] = sin(70 * rows.inputs.u[i]) + 0.2 * test_normal(&seed);
    rows = (ProcessRows){rows.inputs, targets, NULL};
    Process *process = new_process(120, 1);
    for (int kind = 0; kind < N_KINDS; kind++) {
        ThetaOptimum tuned;
        assert_ok(process_tune(process,
                               at_prior_mean((CovarianceSpec){kind / 3, kind % 3, .n_inputs = 1}),
                               &rows, &tune_all, &(ThetaStart){0}, &tuned));
        assert_close(1 / sqrt(tuned.evidence.beta), 0.2, 0.05);
    }
}

/* Tunes a kind, checks that it can be remade, and returns how the search ended. */
static marlik_fit_status tune_degenerate(int kind, const ProcessRows *rows, double most_error) {
    Process *process = new_process(N, D), *remade = new_process(N, D);
    ThetaOptimum tuned;
    assert_ok(process_tune(process, kind_of(kind), rows, &tune_all, &(ThetaStart){0}, &tuned));
    assert_true(isfinite(tuned.evidence.log_evidence) && isfinite(tuned.evidence.gamma));
    assert_ok(process_fit(remade, &process->covariance, rows, &process->prior));
    assert_true(error_on(process, rows) <= most_error && error_on(remade, rows) <= most_error);
    return tuned.evidence.status;
}

static void degenerate_rows_give_results(UNUSED_STATE) {
    const ProcessRows noisy = make_rows(N, D, 0.1, 10), clean = make_rows(N, D, 0, 10);
    ProcessRows copied = {points_new(&pool, N, D), NULL, NULL}, one_place = noisy;
    double copied_targets[N], constant[N];
    one_place.inputs = points_new(&pool, N, D);
    one_place.inputs.n = N;
    for (int i = 0; i < N; i++) {
        points_append(&copied.inputs, &noisy.inputs, &(int){i % 25}, 1);
        copied_targets[i] = noisy.targets[i % 25];
        constant[i] = 3.5;
    }
    copied.targets = copied_targets;
    for (int kind = 0; kind < N_KINDS; kind++) {
        assert_int_equal(tune_degenerate(kind, &(ProcessRows){noisy.inputs, constant, NULL}, 0),
                         MARLIK_FIT_NO_SIGNAL);
        assert_int_equal(tune_degenerate(kind, &one_place, 1), MARLIK_FIT_NO_SIGNAL);
        assert_int_equal(tune_degenerate(kind, &copied, 1e-5), MARLIK_FIT_EXACT);
        tune_degenerate(kind, &clean, 1e-2);
        for (int n = 1; n <= 3; n++) {
            const ProcessRows few = some_rows(&noisy, 0, n);
            tune_degenerate(kind, &few, 1);
        }
    }
}

static Centres *choose(const Covariance *covariance, const Points *sample, int most) {
    Centres *centres = POOL_NEW(&pool, Centres, 1);
    *centres = centres_new(&pool, most, sample->n_inputs);
    CentreChoice choice = centre_choice_new(&pool, sample->n, most, sample->n_inputs);
    assert_ok(centres_choose(centres, covariance, sample, &choice));
    return centres;
}

/* The weights' posterior [3.53, 3.54] is solved here by LAPACK alone. */
static void every_row_as_a_centre_gives_the_exact_fit(UNUSED_STATE) {
    const ProcessRows rows = make_rows(N, D, 0.1, 11), fresh = make_rows(N_NEW, D, 0, 12);
    const marlik_prior prior = {MARLIK_INTERCEPT_NONE, 0.7, .beta = 80};
    double *psi = doubles(N * N), *a = doubles(N * N), at[N_NEW * N], lack[N_NEW];
    double means[N_NEW], variances[N_NEW];
    Process *process = new_process(N, D);
    for (int kind = 0; kind < N_KINDS; kind++) {
        assert_ok(process_fit(process, kind_of(kind), &rows, &prior));
        process_predict(process, &fresh.inputs, means, variances);
        const Centres *centres = choose(kind_of(kind), &rows.inputs, N);
        assert_int_equal(centres->points.n, N);
        centres_features(centres, &rows.inputs, psi, N, NULL);
        centres_features(centres, &fresh.inputs, at, N_NEW, lack);
        double solved[1 + N_NEW][N] = {{0}};
        for (int j = 0; j < N; j++) {
            for (int k = 0; k < N; k++) {
                a[j * N + k] = prior.alpha * (j == k);
                for (int i = 0; i < N; i++)
                    a[j * N + k] += prior.beta * rows.weights[i] * psi[j * N + i] * psi[k * N + i];
                solved[N_NEW][j] += prior.beta * rows.weights[k] * psi[j * N + k] * rows.targets[k];
            }
            for (int i = 0; i < N_NEW; i++)
                solved[i][j] = at[j * N_NEW + i];
        }
        assert_int_equal(LAPACKE_dposv(LAPACK_COL_MAJOR, 'L', N, 1 + N_NEW, a, N, solved[0], N), 0);
        for (int i = 0; i < N_NEW; i++) {
            double mean = 0, variance = lack[i] / prior.alpha;
            for (int j = 0; j < N; j++) {
                mean += at[j * N_NEW + i] * solved[N_NEW][j];
                variance += at[j * N_NEW + i] * solved[i][j];
            }
            assert_close(mean, means[i], 1e-7);
            assert_close(variance, variances[i], 1e-7);
        }
    }
}

static void centres_stop_at_rounding_and_are_remade(UNUSED_STATE) {
    enum { ROWS = 900, MOST = 100 };
    const Points sample = make_rows(ROWS, 1, 0, 13).inputs;
    const Covariance *smooth =
        at_prior_mean((CovarianceSpec){.smoothness = SMOOTHNESS_INFINITE, .n_inputs = 1});
    const Centres *centres = choose(smooth, &sample, MOST);
    assert_in_range(centres->points.n, 6, 16);
    Centres remade = centres_new(&pool, centres->points.n, 1);
    assert_ok(centres_set(&remade, smooth, &centres->points));
    double *psi = doubles(ROWS * MOST), *again = doubles(ROWS * MOST), lack[ROWS];
    centres_features(centres, &sample, psi, ROWS, lack);
    centres_features(&remade, &sample, again, ROWS, NULL);
    assert_memory_equal(psi, again, sizeof(double) * ROWS * MOST);
    for (int i = 0; i < ROWS; i++)
        assert_close(lack[i], 0, 1e-10);
    sample.u[0] = 50;
    sample.u[1] = NAN;
    centres_features(centres, &sample, psi, ROWS, lack);
    assert_close(lack[0], 1, 1e-12);
    assert_true(isnan(lack[1]));
    for (int i = 0; i < ROWS; i++)
        sample.u[i] = i == 0 ? 0.03 : i % 7 / 6.0;
    assert_int_equal(
        choose(at_prior_mean((CovarianceSpec){.n_inputs = 1}), &sample, MOST)->points.n, 8);
}

static void chosen_centres_lack_less_than_random_ones(UNUSED_STATE) {
    const Points sample = make_rows(2000, D, 0, 14).inputs, first = points_view(&sample, 0, 150);
    Centres *centres = choose(kind_of(1), &sample, 150);
    CentreChoice choice = centre_choice_new(&pool, 2000, 150, D);
    const double chosen = centres_usual_lack(centres, &sample, &choice);
    assert_ok(centres_set(centres, kind_of(1), &first));
    assert_true(chosen > 0 && chosen < centres_usual_lack(centres, &sample, &choice));
}

/* The posterior's correlation of two points. */
static double exact_correlation(Process *process, const Points *pair) {
    double joint[4];
    covariance_between(&process->covariance, &process->inputs, pair, process->cross,
                       process->inputs.n);
    covariance_between(&process->covariance, pair, pair, joint, 2);
    dual_form_covariance(process->model, process->cross, 2, joint);
    return fabs(joint[1]) / sqrt(joint[0] * joint[3]);
}

static void draws_follow_the_posterior_in_any_blocks(UNUSED_STATE) {
    enum { ROWS = 30, DRAWS = 1500 };
    const ProcessRows rows = make_rows(ROWS, D, 0.1, 15);
    const Points pair = make_rows(2, D, 0, 16).inputs, second = points_view(&pair, 1, 1);
    Process *process = new_process(ROWS, D);
    ProcessDraws draws = process_draws_new(&pool, ROWS, D, DRAWS, false),
                 few = process_draws_new(&pool, ROWS, D, 3, false);
    for (int kind = 0; kind < N_KINDS; kind++) {
        for (int d = 0; d < D; d++)
            points_column(&pair, d)[1] = points_column(&pair, d)[0] + (d == 2 ? kind == 7 : 0.06);
        assert_ok(process_fit(process, kind_of(kind), &rows, &(marlik_prior){0, 0.7, .beta = 80}));
        double both[DRAWS][2], alone[3], variances[2], squares = 0, products = 0;
        process_draws_start(&draws, process, 17 + kind);
        process_draw(&draws, &pair, variances, both[0], 2);
        process_draws_start(&few, process, 17 + kind);
        process_draw(&few, &second, variances, alone, 1);
        assert_close(alone[2], both[2][1], 1e-10);
        for (int k = 0; k < DRAWS; k++) {
            squares += (square(both[k][0]) + square(both[k][1])) / 2;
            products += both[k][0] * both[k][1];
        }
        assert_close(squares / DRAWS, 1, 0.13);
        assert_close(fabs(products) / squares, exact_correlation(process, &pair), 0.08);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_build_follows_the_formulas),
        cmocka_unit_test(slopes_match_finite_differences),
        cmocka_unit_test(theta_is_named_and_limited),
        cmocka_unit_test(every_build_measures_many_inputs),
        cmocka_unit_test(a_slant_is_inherited_from_the_same_pair_of_columns),
        cmocka_unit_test(each_row_gains_its_predictive_density),
        cmocka_unit_test(a_row_of_weight_zero_is_left_out),
        cmocka_unit_test(tuning_finds_the_noise_and_can_be_remade),
        cmocka_unit_test(a_search_with_leeway_ends_near_the_maximum_and_sooner),
        cmocka_unit_test(fast_waves_are_not_taken_for_noise),
        cmocka_unit_test(degenerate_rows_give_results),
        cmocka_unit_test(every_row_as_a_centre_gives_the_exact_fit),
        cmocka_unit_test(centres_stop_at_rounding_and_are_remade),
        cmocka_unit_test(chosen_centres_lack_less_than_random_ones),
        cmocka_unit_test(draws_follow_the_posterior_in_any_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
