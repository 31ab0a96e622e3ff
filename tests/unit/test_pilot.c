/* Rows are set aside where there is cause, and not elsewhere. */
#include "check.h"

#include "cluster/threads.h"
#include "prepare/outliers.h"
#include "rows/survey.h"

enum { MOST_INPUTS = 5 };

/* Draws one row's inputs into x, and returns its target. */
typedef double Law(uint64_t *seed, double *x);

static double sine(uint64_t *seed, double *x) {
    return 3 + sin(2 * M_PI * x[0]) + 0.3 * test_normal(seed);
}

static double friedman(uint64_t *seed, double *x) {
    return 4 + 10 * sin(M_PI * x[0] * x[1]) + 20 * square(x[2] - 0.5) + 10 * x[3] + 5 * x[4] +
           test_normal(seed);
}

static double skewed_input(uint64_t *seed, double *x) {
    x[0] = exp(2 * test_normal(seed));
    return 1 + 3 * x[0] / (1 + x[0]) + 0.1 * test_normal(seed);
}

/* NOLINTBEGIN(readability-non-const-parameter): they are Laws */
static double ishigami(uint64_t *seed, double *x) {
    (void)seed;
    const double a = M_PI * (2 * x[0] - 1), b = M_PI * (2 * x[1] - 1), c = M_PI * (2 * x[2] - 1);
    return sin(a) * (1 + 0.1 * pow(c, 4)) + 7 * square(sin(b));
}

static double corner_peak(uint64_t *seed, double *x) {
    (void)seed;
    return pow(1 + 5 * x[0] + 3 * x[1], -3);
}

static double narrow_peak(uint64_t *seed, double *x) {
    (void)seed;
    return x[1] + 1 / (0.01 + square(x[0] - 0.4) + square(x[1] - 0.6));
}
/* NOLINTEND(readability-non-const-parameter) */

typedef struct {
    RowSource source;
    RowBlock rows;
    Dataset dataset;
} Table;

static bool read_rows(RowSource *source, Span rows, RowBlock *block, Error *error) {
    (void)error;
    row_block_copy(&((Table *)source)->rows, rows, source->n_inputs, block, 0);
    return true;
}

static void draw(Table *table, Law *law, int n_inputs, int n_rows, uint64_t seed) {
    *table =
        (Table){{n_rows, n_inputs, read_rows}, .dataset = {&table->source, .n_inputs = n_inputs}};
    table->rows = row_block_create(&table->dataset.pool, n_rows, n_inputs);
    table->dataset.inputs = POOL_NEW(&table->dataset.pool, Column, n_inputs);
    for (int i = 0; i < n_rows; i++) {
        double x[MOST_INPUTS];
        for (int d = 0; d < MOST_INPUTS; d++)
            x[d] = test_uniform(&seed);
        table->rows.t[i] = law(&seed, x);
        table->rows.weights[i] = 1;
        for (int d = 0; d < n_inputs; d++)
            table->rows.x[d * n_rows + i] = x[d];
    }
}

/* Releases the table. */
static OutlierRows judge(Table *table) {
    Survey survey = {0};
    Error error;
    OutlierRows outliers = {0};
    assert_true(survey_source(&survey, &table->source, &error));
    survey_describe(&survey, NULL, &table->dataset);
    assert_true(outliers_find(&table->dataset, &outliers, &error));
    survey_free(&survey);
    pool_release(&table->dataset.pool);
    return outliers;
}

typedef struct {
    const char *name;
    Law *law;
    int n_inputs, n_rows, n_sets;
} Case;

static int count_sets_that_lose_rows(Case each) {
    int count = 0;
    for (int set = 0; set < each.n_sets; set++) {
        Table table;
        draw(&table, each.law, each.n_inputs, each.n_rows, 1 + (uint64_t)set * 7919);
        count += judge(&table).count > 0;
    }
    print_message("%s, %d rows: %d of %d sets\n", each.name, each.n_rows, count, each.n_sets);
    return count;
}

/* tests/job/test_false_alarms.py tests the rates. */
static void test_sets_that_need_nothing(UNUSED_STATE) {
    static const Case cases[] = {
        {"sine", sine, 1, 25, 40},
        {"sine", sine, 1, 2000, 1},
        {"friedman", friedman, 5, 25, 10},
        {"skewed input", skewed_input, 1, 50, 10},
    };
    for (size_t c = 0; c < COUNT_OF(cases); c++)
        assert_true(count_sets_that_lose_rows(cases[c]) <= 0.01 * cases[c].n_sets);
}

static void test_a_function_without_noise_keeps_its_rows(UNUSED_STATE) {
    static const Case cases[] = {
        {"ishigami", ishigami, 3, 60, 2},
        {"corner peak", corner_peak, 2, 40, 5},
        {"narrow peak", narrow_peak, 2, 40, 20},
    };
    for (size_t c = 0; c < COUNT_OF(cases); c++)
        assert_true(count_sets_that_lose_rows(cases[c]) == 0);
}

static void test_mistyped_values_are_found(UNUSED_STATE) {
    static const struct {
        int n_rows, column, n_outliers;
        double value;
    } cases[] = {{30, 1, 1, 40},  {100, 1, 3, 60},     {100, 1, 5, -999},
                 {60, 0, 1, 1e6}, {50000, 1, 2, -999}, {50000, 0, 1, 500}};
    for (size_t c = 0; c < COUNT_OF(cases); c++)
        for (uint64_t seed = 1; seed <= 2; seed++) {
            Table table;
            draw(&table, sine, 1, cases[c].n_rows, seed);
            for (int k = 0; k < cases[c].n_outliers; k++)
                table.rows.x[cases[c].column * cases[c].n_rows + 7 + 13 * k] = cases[c].value;
            const OutlierRows outliers = judge(&table);
            assert_true(outliers.count == cases[c].n_outliers);
            for (int k = 0; k < outliers.count; k++)
                assert_int_equal(outliers.rows[k], 7 + 13 * k);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sets_that_need_nothing),
        cmocka_unit_test(test_a_function_without_noise_keeps_its_rows),
        cmocka_unit_test(test_mistyped_values_are_found),
    };
    use_one_blas_thread();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
