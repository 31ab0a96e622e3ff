/* Calibration, on residuals whose true spread is known. */
#include "check.h"

#include "base/numbers.h"
#include "predict/calibration.h"
#include "rows/resampling.h"

typedef double Noise(uint64_t *seed, double x);

static double even(uint64_t *seed, double x) {
    (void)x;
    return test_normal(seed);
}

static double doubled(uint64_t *seed, double x) {
    return 2 * even(seed, x);
}

static double true_spread(double x) {
    return (0.05 + 0.5 * x * x) / 0.26; /* its mean square is about 1 */
}

static double growing(uint64_t *seed, double x) {
    return true_spread(x) * test_normal(seed);
}

static double student_3(uint64_t *seed, double x) {
    (void)x;
    double squares = 0;
    for (int i = 0; i < 3; i++)
        squares += square(test_normal(seed));
    return test_normal(seed) / sqrt(squares); /* of variance 1 */
}

typedef struct {
    HeldOutRows rows;
    double *residuals, *variances;
    marlik_scale *scales;
    Pool pool;
} Sample;

/* Inputs are uniform on [0, 1], and the noise depends on the last. */
static Sample sample_new(int n_rows, int n_inputs, Noise *noise, uint64_t seed) {
    Sample sample = {0};
    double *x = POOL_NEW(&sample.pool, double, (int64_t)n_rows *n_inputs);
    sample.residuals = POOL_NEW(&sample.pool, double, n_rows);
    sample.variances = POOL_NEW(&sample.pool, double, n_rows);
    sample.scales = POOL_NEW(&sample.pool, marlik_scale, n_inputs);
    for (int i = 0; i < n_rows * n_inputs; i++)
        x[i] = test_uniform(&seed);
    for (int d = 0; d < n_inputs; d++)
        sample.scales[d].max = 1;
    for (int i = 0; i < n_rows; i++) {
        sample.variances[i] = 1 + i % 3;
        sample.residuals[i] =
            sqrt(sample.variances[i]) * noise(&seed, x[(n_inputs - 1) * n_rows + i]);
    }
    sample.rows = (HeldOutRows){n_rows,           n_inputs,         x,        n_rows, sample.scales,
                                sample.residuals, sample.variances, INFINITY, 0,      NULL};
    return sample;
}

/* Releases the sample. */
static Calibration calibrate(Sample sample) {
    CalibrationWork *work =
        calibration_work_new(&sample.pool, sample.rows.n_rows, sample.rows.n_inputs);
    Calibration result;
    assert_int_equal(calibration_fit(work, &sample.rows, &result), MARLIK_OK);
    pool_release(&sample.pool);
    return result;
}

static void test_false_alarms_are_rare(UNUSED_STATE) {
    static const int shapes[][3] = {
        {25, 1, 1000}, {200, 1, 600}, {200, 8, 300}, {2000, 2, 150}, {100, 500, 300}};
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        int alarms = 0;
        for (int set = 0; set < shapes[s][2]; set++) {
            Sample sample = sample_new(shapes[s][0], shapes[s][1], even, 1000 * s + (uint64_t)set);
            sample.rows.degrees_of_freedom = shapes[s][0] - 1;
            alarms += calibrate(sample).adopted;
        }
        print_message("%d rows, %d inputs: %d of %d\n", shapes[s][0], shapes[s][1], alarms,
                      shapes[s][2]);
        assert_true(alarms <= 0.03 * shapes[s][2]);
    }
}

static void test_no_calibration_changes_nothing(UNUSED_STATE) {
    const Calibration none = calibrate(sample_new(4, 1, doubled, 1));
    assert_false(none.adopted);
    assert_close(calibration_scale(&none, &(double){0.3}, 1), 1, 0);
    assert_close(calibration_degrees(&none, 9), 9, 0);
    assert_close(calibration_tail_factor(&none), 1, 0);
}

static void test_a_wrong_size_has_a_closed_form(UNUSED_STATE) {
    enum { N = 500 };
    const Sample sample = sample_new(N, 2, doubled, 2);
    double mean_square = 0;
    for (int i = 0; i < N; i++)
        mean_square += square(sample.residuals[i]) / sample.variances[i] / N;
    const Calibration found = calibrate(sample);
    assert_true(found.adopted && isinf(found.nu) && found.n_inputs == 0);
    assert_close(found.offset, log(mean_square), 3e-3);
    assert_close(found.gain, N * (mean_square - 1 - log(mean_square)) / 2 - 3, 2e-3);
    assert_close(found.typical_scale, sqrt(mean_square), 3e-3);
}

static void test_heavy_tails(UNUSED_STATE) {
    const Calibration found = calibrate(sample_new(5000, 3, student_3, 3));
    assert_close(calibration_degrees(&found, 4999), 3, 0);
    assert_close(calibration_degrees(&found, 2), 2, 0);
    assert_close(found.typical_scale * calibration_tail_factor(&found), 1, 0.04);
}

static void test_coverage_in_each_quarter(UNUSED_STATE) {
    enum { SETS = 10, POINTS = 25 };
    double coverage[4] = {0};
    for (int set = 0; set < SETS; set++) {
        const Calibration found = calibrate(sample_new(400, 1, growing, 40 + (uint64_t)set));
        assert_true(found.inputs[0].ratio > 6 && found.inputs[0].ratio < 16); /* of 11 */
        for (int i = 0; i < 4 * POINTS; i++) {
            const double x = (i + 0.5) / (4 * POINTS);
            const double z = 1.96 * calibration_scale(&found, &x, 1) / true_spread(x);
            coverage[i / POINTS] += erf(z / M_SQRT2) / (SETS * POINTS);
        }
        assert_close(calibration_scale(&found, &(double){7}, 1),
                     calibration_scale(&found, &(double){1}, 1), 0);
    }
    for (int quarter = 0; quarter < 4; quarter++)
        assert_close(coverage[quarter], 0.95, 0.015);
}

static void test_one_input_among_many(UNUSED_STATE) {
    static const int shapes[][2] = {{300, 400}, {MAX_SAMPLE_ROWS, CALIBRATION_MAX_INPUTS}};
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        const Calibration found = calibrate(sample_new(shapes[s][0], shapes[s][1], growing, 5));
        assert_true(found.n_inputs > 0);
        for (int k = 0; k < found.n_inputs; k++)
            assert_true(found.inputs[k].column == shapes[s][1] - 1 ? found.inputs[k].ratio > 6
                                                                   : found.inputs[k].ratio < 1.3);
    }
}

static void test_units_do_not_matter(UNUSED_STATE) {
    Sample sample = sample_new(200, 1, growing, 6);
    double x[200];
    for (int i = 0; i < 200; i++) {
        x[i] = exp(3 + 2 * sample.rows.x[i]);
        sample.residuals[i] *= 1e100;
        sample.variances[i] *= 1e200;
    }
    sample.rows.x = x;
    sample.scales[0] = (marlik_scale){.min = 3, .max = 5, .log = true};
    const Calibration logged = calibrate(sample), plain = calibrate(sample_new(200, 1, growing, 6));
    assert_close(calibration_scale(&logged, &(double){exp(4)}, 1),
                 calibration_scale(&plain, &(double){0.5}, 1), 1e-9);
    assert_close(calibration_scale(&logged, &(double){-1}, 1),
                 calibration_scale(&plain, &(double){0}, 1), 1e-9);
}

static void test_zeros_and_wild_values_give_a_finite_scale(UNUSED_STATE) {
    static const double values[] = {0, 1e9, 1e300, INFINITY, NAN};
    for (size_t v = 0; v < COUNT_OF(values); v++)
        for (int count = 1; count <= 100; count *= 10) {
            Sample sample = sample_new(100, 2, even, 7);
            sample.scales[0].max = 0;
            for (int i = 0; i < count; i++)
                sample.residuals[i] = values[v];
            const Calibration found = calibrate(sample);
            const double scale = calibration_scale(&found, (double[]){0.5, 0.5}, 1);
            assert_true(scale > 0 && isfinite(scale));
            assert_true(count > 1 || (scale > 0.6 && scale < 1.4));
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_false_alarms_are_rare),
        cmocka_unit_test(test_no_calibration_changes_nothing),
        cmocka_unit_test(test_a_wrong_size_has_a_closed_form),
        cmocka_unit_test(test_heavy_tails),
        cmocka_unit_test(test_coverage_in_each_quarter),
        cmocka_unit_test(test_one_input_among_many),
        cmocka_unit_test(test_units_do_not_matter),
        cmocka_unit_test(test_zeros_and_wild_values_give_a_finite_scale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
