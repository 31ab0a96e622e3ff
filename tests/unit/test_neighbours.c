#include "check.h"

#include <string.h>

#include "builds.h"
#include "model/dual/process.h"
#include "model/neighbours/local.h"
#include "model/neighbours/tuning.h"

#define assert_ok(call) assert_int_equal(call, MARLIK_OK)

enum { D = 3, MOST_THETA = 16, MOST_FOUND = 200, N_FORMS = FORM_ROUGH + 1, N_INTERCEPTS = 3 };

#define LAMBDA 0.05

static const marlik_scale scales[D] = {[2].n_levels = 4};
static Pool pool;

static int release(UNUSED_STATE) {
    pool_release(&pool);
    return 0;
}

/* Two numbers and a category. Every fifth row has the inputs of the one before it. */
static ProcessRows make_rows(int n, uint64_t seed) {
    Points inputs = points_new(&pool, n, D);
    double *targets = POOL_NEW(&pool, double, n), *weights = POOL_NEW(&pool, double, n), x[D] = {0};
    for (inputs.n = 0; inputs.n < n; inputs.n++) {
        for (int d = 0; d < D; d++) {
            if (inputs.n % 5 != 4)
                x[d] = d < 2 ? test_uniform(&seed) : floor(4 * test_uniform(&seed));
            points_column(&inputs, d)[inputs.n] = x[d];
        }
        weights[inputs.n] = 0.5 + test_uniform(&seed);
        targets[inputs.n] = 2 + sin(5 * x[0]) + x[0] * x[1] + 0.3 * x[2] + 0.2 * test_normal(&seed);
    }
    return (ProcessRows){inputs, targets, weights};
}

/* With a season, at a theta of no special value. */
static NearProcess *near_process(const ProcessRows *rows, int form, int intercept) {
    NearProcess *process = POOL_NEW(&pool, NearProcess, 1);
    *process = near_process_new(&pool, rows->inputs.n, D, MOST_FOUND);
    near_process_take_rows(process, process_view(rows));
    const CovarianceSpec spec = {form, form % 3, D, {.scales = scales}, 1, 0.37};
    assert_ok(covariance_init(&process->covariance, &spec));
    double theta[MOST_THETA];
    uint64_t seed = form;
    for (int i = 0; i < process->covariance.n_theta; i++)
        theta[i] = 0.6 * test_normal(&seed) - 0.5;
    covariance_set(&process->covariance, theta);
    near_process_set_noise(process, LAMBDA, intercept);
    return process;
}

/* At alpha = LAMBDA and beta = 1. */
static Process *exact_process(const NearProcess *near, const ProcessRows *rows, int intercept) {
    Process *process = POOL_NEW(&pool, Process, 1);
    *process = process_new(&pool, rows->inputs.n, D, MOST_THETA);
    assert_ok(process_fit(process, &near->covariance, rows,
                          &(marlik_prior){intercept, LAMBDA, .beta = 1}));
    return process;
}

static TermWalk walk_of(NearProcess *process, Span part) {
    return (TermWalk){process, part, .stride = 1};
}

static void keys_can_be_undone(UNUSED_STATE) {
    for (int row = 0; row < MAX_NEIGHBOUR_ROWS; row += 1 + row / 100)
        assert_int_equal(row_of_key(key_of_row(row)), row);
}

static double distance(const NearProcess *process, const Points *inputs, int a, int b) {
    double sum = 0;
    for (int d = 0; d < D; d++) {
        const double delta = points_column(inputs, d)[a] - points_column(inputs, d)[b];
        sum += square(process->stretch[d] * (d == 2 ? delta != 0 : delta));
    }
    return sum;
}

static void among_few_inputs_the_search_finds_the_nearest(UNUSED_STATE) {
    enum { N = 3000 };
    const ProcessRows rows = make_rows(N, 1);
    NearProcess *process = near_process(&rows, FORM_ROUGH, MARLIK_INTERCEPT_FLAT);
    assert_int_equal(near_process_plant(process, ALL_KEYS), N);
    for (int own = 0, count = 1; own < N; own += 29, count = 1 + 7 * count % MOST_FOUND) {
        const Eligible eligible = {ALL_KEYS / 4 * 3, N - 100, own};
        const Points point = points_view(&rows.inputs, own, 1);
        int found[MOST_FOUND], n_nearer = 0;
        assert_int_equal(tree_find(process->tree, &point, eligible, count, found), count);
        double radius = 0;
        for (int i = 0; i < count; i++) {
            assert_true(key_of_row(found[i]) < eligible.before && found[i] < eligible.end);
            assert_int_not_equal(found[i], own);
            radius = fmax(radius, distance(process, &rows.inputs, own, found[i]));
        }
        for (int row = 0; row < eligible.end; row++)
            n_nearer += row != own && key_of_row(row) < eligible.before &&
                        distance(process, &rows.inputs, own, row) < radius * (1 - 1e-4);
        assert_true(n_nearer < count);
    }
}

static void parts_find_the_terms_of_the_whole(UNUSED_STATE) {
    enum { N = 1500 };
    const ProcessRows rows = make_rows(N, 2);
    NearProcess *process = near_process(&rows, FORM_ROUGH, MARLIK_INTERCEPT_FLAT);
    Term *by_row = POOL_NEW(&pool, Term, N), term;
    int count = 0;
    for (TermWalk walk = walk_of(process, (Span){0, N}); terms_walk(&walk, 1, &term); count++) {
        const int own = term.rows[TERM_NEIGHBOURS];
        by_row[own] = term;
        for (int i = 0; i < TERM_NEIGHBOURS; i++)
            assert_true(key_of_row(term.rows[i]) <= key_of_row(own));
    }
    assert_int_equal(count, N);
    FOR_PARTS (part, ((Span){0, N}), 421)
        for (TermWalk walk = walk_of(process, part); terms_walk(&walk, 1, &term); count--) {
            Term *whole = &by_row[term.rows[TERM_NEIGHBOURS]];
            assert_memory_equal(&term, whole, sizeof term);
            whole->rows[0] = -1;
        }
    assert_int_equal(count, 0);
}

static void with_every_earlier_row_the_evidence_is_exact(UNUSED_STATE) {
    const ProcessRows rows = make_rows(TERM_ROWS, 3);
    for (int kind = 0; kind < N_FORMS * N_INTERCEPTS; kind++) {
        const int intercept = kind % N_INTERCEPTS;
        NearProcess *process = near_process(&rows, kind / N_INTERCEPTS, intercept);
        Term terms[TERM_ROWS];
        TermWalk walk = walk_of(process, (Span){0, TERM_ROWS});
        assert_int_equal(terms_walk(&walk, TERM_ROWS, terms), TERM_ROWS);
        for (int build = 0; build < N_BUILDS; build++) {
            Whitened whitened[TERM_ROWS];
            TermSums sums = {0};
            BUILD_OF(terms_whiten, build)
            (process, terms, TERM_ROWS, terms_work_new(&pool, D, MOST_THETA), whitened, NULL);
            terms_add(&sums, &process->rows, terms, whitened, TERM_ROWS);
            TunerValue value = terms_value(&sums, process);
            value.log_det += terms_intercept_log_det(&sums, process);
            const Totals totals = terms_totals(&sums, intercept);
            assert_close(tuner_log_likelihood(&totals, value, 1),
                         exact_process(process, &rows, intercept)->log_evidence, 1e-10);
        }
    }
}

static void with_every_row_a_prediction_is_exact(UNUSED_STATE) {
    enum { N = 150, N_NEW = 5 };
    const ProcessRows rows = make_rows(N, 4), others = make_rows(N_NEW, 5);
    for (int kind = 0; kind < N_FORMS * N_INTERCEPTS; kind++) {
        NearProcess *process = near_process(&rows, kind / N_INTERCEPTS, kind % N_INTERCEPTS);
        Process *exact = exact_process(process, &rows, kind % N_INTERCEPTS);
        double means[N_NEW], variances[N_NEW], kernel[N * N_NEW], weights[N];
        process_predict(exact, &others.inputs, means, variances);
        process_equivalent_kernel(exact, &others.inputs, kernel);
        LocalFit local = local_fit_new(&pool, process, D, N);
        assert_int_equal(near_process_plant(process, ALL_KEYS), N);
        for (int i = 0; i < N_NEW; i++) {
            const Points point = points_view(&others.inputs, i, 1);
            const LocalPrediction found = local_predict(&local, &point, ANY_ROW, N);
            assert_close(found.mean, means[i], 1e-10);
            assert_close(found.leverage, variances[i], 1e-10);
            local_weights(&local, weights);
            for (int j = 0; j < N; j++)
                assert_close(weights[j], kernel[i * N + local.rows[j]], 1e-10);
        }
    }
}

/* 38 rows at 31 sites, so every term has all the earlier ones. */
static void pooled_rows_give_the_exact_evidence_and_errors(UNUSED_STATE) {
    enum { N = 38 };
    const ProcessRows rows = make_rows(N, 8);
    for (int intercept = 0; intercept < N_INTERCEPTS; intercept++) {
        NearProcess *process = near_process(&rows, FORM_ROUGH, intercept);
        LocalFit local = local_fit_new(&pool, process, D, N);
        LocalPrediction unpooled[N];
        assert_int_equal(near_process_plant(process, ALL_KEYS), N);
        for (int row = 0; row < N; row++)
            unpooled[row] = local_predict_row(&local, row, ANY_ROW, N);
        near_process_pool(process);
        assert_int_equal(near_process_plant(process, ALL_KEYS), TERM_ROWS);
        for (int row = 0; row < N; row++) {
            const LocalPrediction pooled = local_predict_row(&local, row, ANY_ROW, N);
            assert_close(pooled.mean, unpooled[row].mean, 1e-10);
            assert_close(pooled.leverage, unpooled[row].leverage, 1e-10);
        }
        TermSums sums = {0};
        FOR_PARTS (part, ((Span){0, N}), 11) {
            TermWalk walk = walk_of(process, part);
            terms_sum(&walk, terms_work_new(&pool, D, MOST_THETA), &sums);
        }
        TunerValue value = terms_value(&sums, process);
        value.log_det += terms_intercept_log_det(&sums, process);
        const Totals totals = terms_totals(&sums, intercept);
        assert_close(tuner_log_likelihood(&totals, value, 1),
                     exact_process(process, &rows, intercept)->log_evidence, 1e-10);
    }
}

/* S, and D with the tuner's share of the noise. */
static TunerValue value_at(const TunerObjective *objective, const double *x, int last) {
    const PriorScale scale = objective->prepare(objective->context, x);
    TunerValue value = objective->value(objective->context, exp(x[last]));
    value.log_det += log1p(scale.signal / exp(x[last]));
    return value;
}

static void slopes_match_differences(UNUSED_STATE) {
    enum { N = 90, SIZE = MOST_THETA + 1 };
    const double step = 1e-5;
    const ProcessRows rows = make_rows(N, 6);
    for (int form = 0; form < N_FORMS; form++) {
        NearProcess *process = near_process(&rows, form, form % N_INTERCEPTS);
        if (form % 2)
            near_process_pool(process);
        const TunerObjective objective = term_tuner_objective(term_tuner_new(&pool, D, MOST_THETA),
                                                              process, N, form % N_INTERCEPTS);
        const int last = process->covariance.n_theta;
        double x[SIZE], misfit[SIZE], penalty[SIZE], information[SIZE * SIZE];
        memcpy(x, process->covariance.theta, sizeof(double) * last);
        x[last] = log(LAMBDA);
        (void)value_at(&objective, x, last);
        assert_ok(objective.slopes(objective.context,
                                   &(TunerSlopes){misfit, penalty, information, .gamma = 0}));
        for (int i = 0; i <= last; i++) {
            x[i] += step;
            const TunerValue above = value_at(&objective, x, last);
            x[i] -= 2 * step;
            const TunerValue below = value_at(&objective, x, last);
            x[i] += step;
            assert_close(misfit[i], (above.misfit - below.misfit) / (2 * step), 1e-7);
            assert_close(penalty[i], (above.log_det - below.log_det) / (2 * step), 1e-6);
        }
    }
}

static void every_build_measures_a_leaf_alike(UNUSED_STATE) {
    float *leaf = POOL_NEW(&pool, float, D *LEAF_ROWS), distances[LEAF_ROWS];
    const float point[D] = {0.5F, 0.25F, 1}, caps[D] = {INFINITY, INFINITY, 0.125F}, radius = 0.2F;
    uint64_t seed = 7;
    for (int i = 0; i < D * LEAF_ROWS; i++)
        leaf[i] = (float)(i < 2 * LEAF_ROWS ? test_uniform(&seed) : i % 3);
    for (int build = 0; build < N_BUILDS; build++) {
        const uint64_t near =
            BUILD_OF(leaf_distances, build)(leaf, point, caps, D, radius, distances);
        for (int i = 0; i < LEAF_ROWS; i++) {
            const double expected = square(leaf[i] - 0.5) + square(leaf[LEAF_ROWS + i] - 0.25) +
                                    0.125 * (leaf[2 * LEAF_ROWS + i] != 1);
            assert_close(distances[i], expected, 1e-6);
            assert_int_equal(near >> i & 1, expected < radius);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_can_be_undone),
        cmocka_unit_test_teardown(among_few_inputs_the_search_finds_the_nearest, release),
        cmocka_unit_test_teardown(parts_find_the_terms_of_the_whole, release),
        cmocka_unit_test_teardown(with_every_earlier_row_the_evidence_is_exact, release),
        cmocka_unit_test_teardown(with_every_row_a_prediction_is_exact, release),
        cmocka_unit_test_teardown(pooled_rows_give_the_exact_evidence_and_errors, release),
        cmocka_unit_test_teardown(slopes_match_differences, release),
        cmocka_unit_test_teardown(every_build_measures_a_leaf_alike, release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
