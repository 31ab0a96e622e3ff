#include "check.h"

#include "base/numbers.h"
#include "predict/mixture.h"

static Student student, other;

/* Abramowitz and Stegun 26.7.3 and 26.7.4: a finite sum for whole degrees of freedom. */
static double closed_form(double z, double degrees) {
    if (isinf(degrees))
        return erfc(-z / M_SQRT2) / 2;
    const double angle = atan(z / sqrt(degrees));
    const int odd = (int)degrees % 2;
    double sum = 0, term = odd ? cos(angle) : 1;
    for (int power = odd; power <= degrees - 2; power += 2) {
        sum += term;
        term *= square(cos(angle)) * (power + 1) / (power + 2);
    }
    return 0.5 + (odd ? (angle + sin(angle) * sum) / M_PI : sin(angle) * sum / 2);
}

static const double all_degrees[] = {1, 2, 3, 4, 9, 30, 199, INFINITY};

static void the_table_matches_the_closed_form(UNUSED_STATE) {
    uint64_t seed = 1;
    for (size_t d = 0; d < COUNT_OF(all_degrees); d++) {
        student_tabulate(&student, all_degrees[d]);
        assert_close(closed_form(student.quantiles[LEVEL_INTERVAL], all_degrees[d]), 0.975, 1e-13);
        for (int i = 0; i < 2000; i++) {
            const double z = test_normal(&seed) * exp(3 * test_normal(&seed));
            const Component standard = {1, 0, 1, &student};
            assert_close(LANES_PICK(mixture_sums)(&student, &standard, 1, 1, z).mass,
                         closed_form(z, all_degrees[d]), 1e-13);
        }
    }
}

static void very_many_degrees_of_freedom_give_the_gaussian(UNUSED_STATE) {
    student_tabulate(&student, 1e15);
    assert_close(student.quantiles[LEVEL_INTERVAL], 1.959963984540054, 1e-12);
}

/* Shares, means and scales that differ by many orders of magnitude, and two laws. */
static int draw_mixture(uint64_t *seed, double wildness, Component *components, int most) {
    const int count = 1 + (int)(most * test_uniform(seed));
    double total = 0;
    for (int c = 0; c < count; c++) {
        const double scale = exp(wildness * test_normal(seed));
        components[c] = (Component){exp(3 * test_normal(seed)), 10 * scale * test_normal(seed),
                                    scale, test_uniform(seed) < 0.7 ? &student : &other};
        total += components[c].share;
    }
    for (int c = 0; c < count; c++)
        components[c].share /= total;
    return count;
}

static void quantiles_cut_off_the_right_mass(UNUSED_STATE) {
    uint64_t seed = 2;
    Component components[6];
    student_tabulate(&other, 4);
    for (size_t d = 0; d < COUNT_OF(all_degrees); d++) {
        student_tabulate(&student, all_degrees[d]);
        for (int i = 0; i < 400; i++) {
            const int count = draw_mixture(&seed, i % 20, components, COUNT_OF(components));
            const int side = test_uniform(&seed) < 0.5 ? -1 : 1;
            const double point =
                mixture_quantile((Mixture){components, count}, LEVEL_INTERVAL, side);
            double mass = 0;
            for (const Component *each = components; each < components + count; each++)
                mass += each->share *
                        closed_form((point - each->mean) / each->scale, each->student->degrees);
            assert_close(mass, 0.5 + side * 0.475, 1e-12);
        }
    }
}

static void noise_below_rounding_ends_at_the_mean(UNUSED_STATE) {
    student_tabulate(&student, 9);
    const Component components[] = {{0.5, 7, 1e-30, &student}, {0.5, 7 + 1e-15, 1e-25, &student}};
    assert_close(mixture_quantile((Mixture){components, 2}, LEVEL_INTERVAL, -1), 7, 1e-15);
    assert_close(mixture_quantile((Mixture){components, 2}, LEVEL_INTERVAL, 1), 7, 2e-15);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_matches_the_closed_form),
        cmocka_unit_test(very_many_degrees_of_freedom_give_the_gaussian),
        cmocka_unit_test(quantiles_cut_off_the_right_mass),
        cmocka_unit_test(noise_below_rounding_ends_at_the_mean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
