/* Each fast route, in each vector build, against Householder QR and LAPACK's bidiagonalisation. */
#include "check.h"

#include <cblas.h>
#include <string.h>

#include "builds.h"
#include "infer/search.h"
#include "linalg/batch.h"
#include "linalg/gram.h"
#include "linalg/gram_root.h"
#include "linalg/reduction.h"
#include "linalg/row_gram.h"
#include "linalg/whitening.h"
#include "rows/bootstrap.h"
#include "vector/tally.h"

typedef enum { INDEPENDENT, POWERS, WIDE_GAUSSIANS, TWINS } Columns;

typedef struct {
    Columns columns;
    int n_rows, n_basis;
    double noise;
} Shape;

static const Shape shapes[] = {
    {INDEPENDENT, 200, 12, 0.3},     {INDEPENDENT, 2, 5, 0.3}, {INDEPENDENT, 7, 6, 0.1},
    {INDEPENDENT, 40, 0, 0.3},       {POWERS, 120, 15, 1e-4},  {POWERS, 9, 15, 0.1},
    {WIDE_GAUSSIANS, 300, 24, 1e-4}, {TWINS, 150, 9, 1e-3},    {INDEPENDENT, 500, 70, 1e-2},
};
static const marlik_prior flat = {MARLIK_INTERCEPT_FLAT};

/* [1 Phi t], column-major. */
static double *rows_of(Pool *pool, Shape shape, uint64_t seed) {
    const int64_t n = shape.n_rows, m = shape.n_basis;
    double *z = POOL_NEW(pool, double, n *(m + 2));
    for (int64_t i = 0; i < n; i++) {
        const double u = test_uniform(&seed);
        double *row = z + i, t = 0;
        row[0] = 1;
        for (int64_t j = 1; j <= m; j++) {
            row[j * n] = shape.columns == POWERS           ? pow(2 * u - 1, (double)j)
                         : shape.columns == WIDE_GAUSSIANS ? exp(-50 * square(u - (double)j / 24))
                         : shape.columns == TWINS && j > 3 ? row[(j - 3) * n]
                                                           : test_normal(&seed);
            t += row[j * n] / (double)j;
        }
        row[(m + 1) * n] = t + shape.noise * test_normal(&seed);
    }
    return z;
}

static Factor factor_by_qr(Pool *pool, Shape shape, const double *z, const uint8_t *counts) {
    const int64_t n = shape.n_rows, order = shape.n_basis + 2;
    Factor factor = factor_new(pool, (int)order);
    FactorWork work = factor_work_new(pool, (int)order);
    double *scaled = POOL_NEW(pool, double, n *order);
    int kept = 0;
    for (int i = 0; i < n; i++) {
        const double count = counts ? counts[i] : 1;
        for (int64_t j = 0; j < order; j++)
            scaled[j * n + kept] = sqrt(count) * z[j * n + i];
        kept += count > 0;
    }
    assert_int_equal(factor_add_rows(&factor, scaled, kept, (int)n, &work), MARLIK_OK);
    return factor;
}

typedef struct {
    marlik_evidence evidence;
    double *weights;
} Fit;

static Fit fit_by(Pool *pool, Route route, const Factor *factor, const marlik_prior *prior) {
    const Problem problem = problem_of(factor, factor->order - 2, prior->intercept);
    Reduction *reduction = reduction_new(pool, factor->order, factor->n_rows, route);
    Spectrum spectrum;
    assert_int_equal(reduction_compute(reduction, &problem, &spectrum), MARLIK_OK);
    const Fit fit = {spectrum_maximise(&spectrum, prior, spectrum_work_new(pool, factor->order)),
                     POOL_NEW(pool, double, factor->order)};
    assert_int_equal(
        reduction_weights(reduction, fit.evidence.alpha / fit.evidence.beta, fit.weights),
        MARLIK_OK);
    return fit;
}

static void assert_same_fit(Fit fast, Fit plain, Shape shape, const double *z) {
    assert_close(fast.evidence.log_evidence, plain.evidence.log_evidence, 1e-6);
    for (int i = 0; i < shape.n_rows; i++)
        assert_close(cblas_ddot(shape.n_basis + 1, z + i, shape.n_rows, fast.weights, 1),
                     cblas_ddot(shape.n_basis + 1, z + i, shape.n_rows, plain.weights, 1),
                     1e-5 * shape.noise);
}

static void check_batch(Pool *pool, Shape shape, const marlik_prior *prior, int build) {
    enum { COUNT = BATCH_SIZE - 1 };
    const int64_t n_weights = shape.n_basis + 1;
    Batch batch = batch_new(pool, (int)n_weights);
    Factor factors[COUNT];
    const double *rows[COUNT];
    marlik_prior priors[COUNT];
    batch.count = COUNT;
    for (int i = 0; i < COUNT; i++) {
        rows[i] = rows_of(pool, shape, (uint64_t)i);
        factors[i] = factor_by_qr(pool, shape, rows[i], NULL);
        batch.problems[i] = problem_of(&factors[i], shape.n_basis, prior->intercept);
        priors[i] = *prior;
    }
    marlik_evidence fits[COUNT];
    double lambdas[COUNT], *weights = POOL_NEW(pool, double, COUNT *n_weights);
    double *work = spectrum_work_new(pool, (int)n_weights);
    BUILD_OF(batch_reduce, build)(&batch);
    BUILD_OF(search_spectra, build)(batch.spectra, priors, COUNT, fits, work);
    for (int i = 0; i < COUNT; i++)
        lambdas[i] = fits[i].alpha / fits[i].beta;
    BUILD_OF(batch_weights, build)(&batch, lambdas, weights);
    for (int i = 0; i < COUNT; i++)
        assert_same_fit((Fit){fits[i], weights + i * n_weights},
                        fit_by(pool, ROUTE_BIDIAGONAL, &factors[i], prior), shape, rows[i]);
}

static void fits_in_lanes_equal_single_fits(UNUSED_STATE) {
    const marlik_prior priors[] = {
        flat, {MARLIK_INTERCEPT_SHARED, .alpha = 2}, {MARLIK_INTERCEPT_NONE, .beta = 30}};
    for (size_t s = 0; s < COUNT_OF(shapes); s++)
        for (size_t p = 0; p < COUNT_OF(priors); p++)
            for (int build = 0; build < N_BUILDS; build++) {
                Pool pool = {0};
                check_batch(&pool, shapes[s], &priors[p], build);
                pool_release(&pool);
            }
}

/* Returns how many of the draws took the shortcut. `build` is -1 for what a job would use. The
 * whitening is padded for `lambda`, which 0 never allows. */
static int check_shortcut(Pool *pool, Shape shape, double *z, int build, double lambda) {
    enum { DRAWS = 3 };
    const int64_t n = shape.n_rows, order = shape.n_basis + 2, stride = gram_stride((int)order);
    const Factor whole = factor_by_qr(pool, shape, z, NULL);
    double *packed = POOL_NEW(pool, double, factor_packed_size(whole.order));
    double *spent = memcpy(POOL_NEW(pool, double, n *order), z, sizeof(double) * n * order);
    double *q = POOL_NEW(pool, double, n *stride);
    Whitening whitening = whitening_new(pool, whole.order);
    factor_pack(&whole, packed);
    FactorWork stacking = factor_work_new(pool, whole.order);
    assert_int_equal(whitening_start(&whitening, packed, &stacking), MARLIK_OK);
    whitening_pad(&whitening, lambda);
    whitening_apply(&whitening, spent, (int)n, (int)n, q, (int)stride);

    Factor direct[DRAWS], fast[DRAWS];
    uint8_t *counts = POOL_NEW(pool, uint8_t, n);
    for (int r = 0; r < DRAWS; r++) {
        bootstrap_counts(1, r, n, (Span){0, n}, counts);
        direct[r] = factor_by_qr(pool, shape, z, counts);
        fast[r] = factor_new(pool, whole.order);
        fast[r].n_rows = direct[r].n_rows;
        for (int64_t i = 0; i < n; i++)
            cblas_dsyr(CblasColMajor, CblasUpper, whole.order, counts[i], q + i * stride, 1,
                       fast[r].r, whole.order);
    }
    bool trusted[DRAWS];
    (build < 0 ? whitening_factors : BUILD_OF(whitened_factors_in_lanes, build))(&whitening, fast,
                                                                                 DRAWS, trusted);
    int n_trusted = 0;
    for (int r = 0; r < DRAWS; n_trusted += trusted[r++])
        if (trusted[r])
            assert_same_fit(fit_by(pool, ROUTE_BIDIAGONAL, &fast[r], &flat),
                            fit_by(pool, ROUTE_BIDIAGONAL, &direct[r], &flat), shape, z);
    return n_trusted;
}

static void the_bootstrap_shortcut_equals_qr_or_declines(UNUSED_STATE) {
    Pool pool = {0};
    for (int build = 0; build < N_BUILDS; build++) {
        for (size_t s = 0; s < COUNT_OF(shapes); s++)
            assert_int_equal(
                check_shortcut(&pool, shapes[s], rows_of(&pool, shapes[s], s), build, 0),
                shapes[s].n_rows >= 40 ? 3 : 0);
        /* Each column rests on one row, and every draw misses some of those. */
        const Shape sparse = {INDEPENDENT, 100, 20, 0.1};
        double *z = rows_of(&pool, sparse, 1);
        for (int j = 1; j <= sparse.n_basis; j++)
            for (int i = 0; i < sparse.n_rows; i++)
                z[j * sparse.n_rows + i] = i == j;
        assert_int_equal(check_shortcut(&pool, sparse, z, build, 0), 0);
        assert_int_equal(check_shortcut(&pool, sparse, z, build, 1e-9), 0);
        assert_int_equal(check_shortcut(&pool, sparse, z, build, 0.01), 3);
    }
    const Shape large = {TWINS, 600, MAX_WHITENED_LANES_ORDER + 5, 1e-3};
    assert_int_equal(check_shortcut(&pool, large, rows_of(&pool, large, 1), -1, 0), 3);
    pool_release(&pool);
}

static void check_grams(Pool *pool, int order, int n_rows, int build) {
    const int64_t stride = gram_stride(order), n_grams = grams_at_once(n_rows);
    double *rows = POOL_NEW(pool, double, n_rows *stride);
    double *grams = POOL_NEW(pool, double, n_grams *stride *stride);
    uint8_t *counts = POOL_NEW(pool, uint8_t, n_grams * n_rows);
    uint64_t seed = 3;
    for (int64_t i = 0; i < n_rows * stride; i++) /* whole numbers, so that every sum is exact */
        rows[i] = i % stride < order ? round(9 * test_normal(&seed)) : 0;
    for (int64_t g = 0; g < n_grams; g++)
        bootstrap_counts(2, g, n_rows, (Span){0, n_rows}, counts + g * n_rows);
    counts[0] = UINT8_MAX;
    GramWork work = gram_work_new(pool, order, rows, n_rows);
    gram_accumulate(&work, n_rows, counts, n_rows, (int)n_grams, grams);
    for (int first = 0; first < n_rows; first += work.panel_rows) /* and again, as sorted */
        BUILD_OF(gram_add_panel, build)(&work, first, n_rows, (int)n_grams, grams);
    for (int64_t g = 0; g < n_grams; g++) {
        double *gram = grams + g * stride * stride;
        for (int64_t i = 0; i < n_rows; i++)
            cblas_dsyr(CblasColMajor, CblasUpper, order, -2.0 * counts[g * n_rows + i],
                       rows + i * stride, 1, gram, (int)stride);
        for (int64_t j = 0; j < order; j++)
            assert_close(cblas_dasum((int)j + 1, gram + j * stride, 1), 0, 0);
    }
}

static void gram_matrices_by_pattern_are_exact(UNUSED_STATE) {
    const int orders[] = {2, 7, 8, 9, 24, 25, 53}, rows[] = {1, 129, 3000};
    Pool pool = {0};
    for (int build = 0; build < N_BUILDS; build++) {
        for (size_t o = 0; o < COUNT_OF(orders); o++)
            for (size_t r = 0; r < COUNT_OF(rows); r++)
                check_grams(&pool, orders[o], rows[r], build);
        check_grams(&pool, 5, 60000, build);
        check_grams(&pool, MIN_LONG_PANEL_ORDER + 3, 2 * LONG_GRAM_PANEL + 1, build);
    }
    pool_release(&pool);
}

static Factor gram_of(Pool *pool, Shape shape, const double *z) {
    Factor gram = factor_new(pool, factor_order(shape.n_basis));
    gram.n_rows = shape.n_rows;
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, gram.order, shape.n_rows, 1, z, shape.n_rows,
                0, gram.r, gram.order);
    return gram;
}

static void a_penalty_hides_the_rounding_of_a_gram_matrix_or_is_declined(UNUSED_STATE) {
    int n_served = 0, n_declined = 0;
    for (int n_basis = 6; n_basis <= 16; n_basis += 2)
        for (int decades = 0; decades <= 16; decades += 4) {
            Pool pool = {0};
            const Shape shape = {POWERS, 3000, n_basis, pow(10, -1 - decades / 3.0)};
            const marlik_prior prior = {MARLIK_INTERCEPT_FLAT,
                                        .alpha = pow(10, -decades) / square(shape.noise),
                                        .beta = 1 / square(shape.noise)};
            const double *z = rows_of(&pool, shape, n_basis);
            double *work = POOL_NEW(&pool, double, 2L * factor_order(n_basis));
            Factor checked = gram_of(&pool, shape, z), gram = gram_of(&pool, shape, z);
            const Factor direct = factor_by_qr(&pool, shape, z, NULL);
            const bool serves = gram_serves_penalty(&checked, 12, prior.alpha / prior.beta, work) &&
                                factor_from_gram(&gram, 12, true, work);
            if (serves)
                assert_true(
                    fabs(fit_by(&pool, ROUTE_BIDIAGONAL, &gram, &prior).evidence.log_evidence -
                         fit_by(&pool, ROUTE_BIDIAGONAL, &direct, &prior).evidence.log_evidence) <
                    1e-3);
            n_served += serves;
            n_declined += !serves;
            pool_release(&pool);
        }
    assert_true(n_served >= 6 && n_declined >= 6);
}

static void routes_through_normal_equations_equal_qr_or_decline(UNUSED_STATE) {
    const Shape cases[] = {{INDEPENDENT, 900, 80, 0.3},
                           {INDEPENDENT, 900, 80, 1e-6},
                           {POWERS, 900, 80, 1e-3},
                           {TWINS, 900, 80, 0.3}};
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        Pool pool = {0};
        const double *z = rows_of(&pool, cases[c], c);
        const Factor direct = factor_by_qr(&pool, cases[c], z, NULL);
        const Fit plain = fit_by(&pool, ROUTE_BIDIAGONAL, &direct, &flat);
        assert_same_fit(fit_by(&pool, ROUTE_NORMAL, &direct, &flat), plain, cases[c], z);

        Factor gram = gram_of(&pool, cases[c], z);
        const bool trusted =
            factor_from_gram(&gram, 1, false, POOL_NEW(&pool, double, 2L * gram.order));
        assert_int_equal(trusted, c == 0);
        if (trusted)
            assert_same_fit(fit_by(&pool, ROUTE_BIDIAGONAL, &gram, &flat), plain, cases[c], z);
        pool_release(&pool);
    }
}

static void draws_from_the_gram_matrix_of_the_rows_equal_qr_or_are_declined(UNUSED_STATE) {
    const Shape cases[] = {{INDEPENDENT, 70, 300, 0.3},
                           {INDEPENDENT, 80, 80, 1e-3},
                           {POWERS, 70, 90, 0.1},
                           {TWINS, 70, 90, 0.1}};
    const marlik_prior priors[] = {flat,
                                   {MARLIK_INTERCEPT_FLAT, .beta = 10},
                                   {MARLIK_INTERCEPT_SHARED, .beta = 10},
                                   {MARLIK_INTERCEPT_NONE, .beta = 10}};
    for (size_t i = 0; i < COUNT_OF(cases) * COUNT_OF(priors); i++) {
        const Shape shape = cases[i % COUNT_OF(cases)];
        const marlik_prior *prior = &priors[i / COUNT_OF(cases)];
        const int n = shape.n_rows, order = factor_order(shape.n_basis);
        Pool pool = {0};
        const double *z = rows_of(&pool, shape, i);
        RowGram *gram = row_gram_new(&pool, n, shape.n_basis);
        memcpy(row_gram_rows(gram), z, sizeof *z * n * order);
        row_gram_start(gram, prior->intercept);
        for (int replicate = 0; replicate < 3; replicate++) {
            uint8_t counts[80];
            double row_weights[80];
            bootstrap_counts(1, replicate, n, (Span){0, n}, counts);
            Factor direct = factor_by_qr(&pool, shape, z, counts);
            for (int row = 0; row < n; row++) {
                row_weights[row] = counts[row];
                direct.sum_log_weights += log(MAX(counts[row], 1));
            }
            Spectrum spectrum;
            bool trusted = false;
            assert_int_equal(row_gram_reduce(gram, row_weights, &spectrum, &trusted), MARLIK_OK);
            assert_int_equal(trusted, shape.columns == INDEPENDENT);
            if (!trusted)
                continue;
            const Fit fit = {spectrum_maximise(&spectrum, prior, spectrum_work_new(&pool, n)),
                             POOL_NEW(&pool, double, order)};
            assert_int_equal(
                row_gram_weights(gram, fit.evidence.alpha / fit.evidence.beta, fit.weights),
                MARLIK_OK);
            assert_same_fit(fit, fit_by(&pool, ROUTE_BIDIAGONAL, &direct, prior), shape, z);
        }
        pool_release(&pool);
    }
}

/* Two or three singular values, weighted so that their peaks merge into nearly flat shoulders. */
static void the_search_is_never_below_a_dense_scan(UNUSED_STATE) {
    enum { LENGTH = 3 };
    const marlik_prior prior = {MARLIK_INTERCEPT_NONE, .beta = 1};
    Pool pool = {0};
    double *work = spectrum_work_new(&pool, LENGTH);
    uint64_t seed = 6;
    for (int trial = 0; trial < 3000; trial++) {
        const double apart = 1.6 + 0.6 * test_uniform(&seed), far = 1 + 0.4 * test_uniform(&seed);
        const double sigma[LENGTH] = {1, exp(-apart), exp(-3 * test_uniform(&seed)) * (trial % 2)};
        const double b[LENGTH + 1] = {0, 2 + test_uniform(&seed), 2 * far, test_uniform(&seed)};
        const Spectrum spectrum = {
            SPECTRUM_SINGULAR, LENGTH, b, sigma, totals_of(prior.intercept, 9, 9, 0, 1), 0};
        double highest = -INFINITY;
        for (int step = 0; step < 1200; step++) {
            const double alpha = exp(-0.01 * step);
            double value = -4.5 * log(2 * M_PI);
            for (int j = 0; j < LENGTH; j++) {
                const double variance = 1 + square(sigma[j]) / alpha;
                value -= (log(variance) + square(b[j + 1]) / variance) / 2;
            }
            highest = fmax(highest, value);
        }
        const double found = spectrum_maximise(&spectrum, &prior, work).log_evidence;
        assert_close(found - highest, 5e-5, 5e-5 + 1e-9);
    }
    pool_release(&pool);
}

static void tallies_count_only_rows_left_out(UNUSED_STATE) {
    const uint8_t counts[2 * MAX_LANES] = {0, 2, 0, [MAX_LANES] = 1, 0, 0};
    const double shifts[2 * MAX_LANES] = {1, 2, 3, [MAX_LANES] = 4, 5, 6};
    const double errors[MAX_LANES] = {1, 1, -1}, shares[MAX_LANES] = {1, 2, 3};
    const Tile tile = {3, 2, counts, MAX_LANES};
    const double columns[2 * MAX_LANES] = {1, 1, 1, [MAX_LANES] = 0, 1, 2},
                             weights[] = {1, 1, 4, 1};
    const Shifts forms[] = {{shifts, .ld = MAX_LANES}, {columns, MAX_LANES, weights, 2}};
    for (int i = 0; i < 2 * N_BUILDS; i++) {
        const int build = i / 2;
        double sums[MAX_LANES] = {0}, squares[MAX_LANES] = {0}, influences[2] = {0};
        BUILD_OF(tally_shifts, build)
        (&tile, forms[i % 2], errors, shares, sums, squares, influences);
        BUILD_OF(tally_deduct, build)(&tile, shares, influences);
        assert_memory_equal(sums, ((double[]){1, 5, 9}), 3 * sizeof(double));
        assert_memory_equal(squares, ((double[]){1, 25, 45}), 3 * sizeof(double));
        assert_close(influences[0], (1 * 4 + 3 * 4) - (1 + 3), 0);
        assert_close(influences[1], (2 * 36 + 3 * 25) - (2 + 3), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fits_in_lanes_equal_single_fits),
        cmocka_unit_test(the_bootstrap_shortcut_equals_qr_or_declines),
        cmocka_unit_test(gram_matrices_by_pattern_are_exact),
        cmocka_unit_test(a_penalty_hides_the_rounding_of_a_gram_matrix_or_is_declined),
        cmocka_unit_test(routes_through_normal_equations_equal_qr_or_decline),
        cmocka_unit_test(draws_from_the_gram_matrix_of_the_rows_equal_qr_or_are_declined),
        cmocka_unit_test(the_search_is_never_below_a_dense_scan),
        cmocka_unit_test(tallies_count_only_rows_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
