/* A target gets bounds where rows pile up, and not where it is merely short or rounded. */
#include "check.h"

#include "prepare/bounds.h"

enum { MOST_ROWS = 1000, SETS = 400 };

/* A target from a standard normal value. */
typedef double Law(double z);

static double to_whole(double z) {
    return round(20.3 + z);
}

static double to_halves(double z) {
    return round(2 * (20.3 + z)) / 2;
}

static double to_tenths(double z) {
    return round(10 * z) / 10;
}

static double skewed_whole(double z) {
    return round(20 + 10 * exp(z / 2));
}

static double censored(double z) {
    return fmax(z, -0.5);
}

static double censored_tenths(double z) {
    return to_tenths(censored(z));
}

static Bounds bounds_of(int n_rows, const double *x, const double *t) {
    ArrayRows rows = array_rows(n_rows, 1, x, n_rows, t, NULL);
    LoadedRows train = {.source = &rows.source};
    Config config = {.data.bounds = AUTO_BOUNDS};
    Dataset dataset = {.inputs = &(Column){0}};
    Error error;
    assert_true(survey_source(&train.survey, train.source, &error));
    survey_describe(&train.survey, NULL, &dataset);
    assert_true(bounds_resolve(&train, &config, &dataset, &error));
    survey_free(&train.survey);
    return bounds_ends(config.data.bounds);
}

static double share_bounded(Law *law, int n_rows) {
    uint64_t seed = 1;
    int count = 0;
    for (int set = 0; set < SETS; set++) {
        double x[MOST_ROWS], t[MOST_ROWS];
        for (int i = 0; i < n_rows; i++) {
            x[i] = i;
            t[i] = law(test_normal(&seed));
        }
        const Bounds found = bounds_of(n_rows, x, t);
        count += isfinite(found.low) || isfinite(found.high);
    }
    return (double)count / SETS;
}

static void rounding_makes_a_bound_in_at_most_1_percent_of_tables(UNUSED_STATE) {
    Law *const laws[] = {to_whole, to_halves, to_tenths, skewed_whole};
    const int sizes[] = {5, 8, 12, 20, 40, 100, MOST_ROWS};
    for (size_t law = 0; law < COUNT_OF(laws); law++)
        for (size_t size = 0; size < COUNT_OF(sizes); size++) {
            const double share = share_bounded(laws[law], sizes[size]);
            if (share > 0.01)
                fail_msg("law %zu, %d rows: %g", law, sizes[size], share);
        }
}

static void censoring_is_found(UNUSED_STATE) {
    assert_close(share_bounded(censored, 40), 1, 0.01);
    assert_close(share_bounded(censored_tenths, 200), 1, 0.01);
}

static void copies_of_one_row_are_no_pile(UNUSED_STATE) {
    double x[30], t[30];
    for (int i = 0; i < 30; i++)
        x[i] = t[i] = MAX(i, 10) + 0.5;
    assert_true(isinf(bounds_of(30, x, t).low));
    for (int i = 0; i < 5; i++)
        x[i] = i;
    assert_close(bounds_of(30, x, t).low, 10.5, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounding_makes_a_bound_in_at_most_1_percent_of_tables),
        cmocka_unit_test(censoring_is_found),
        cmocka_unit_test(copies_of_one_row_are_no_pile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
