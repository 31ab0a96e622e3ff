#include "check.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

static int significant_digits(const char *text) {
    const char *first = text + strcspn(text, "123456789"), *end = first + strcspn(first, "e");
    int count = 0, kept = 0;
    for (; first < end; first++) {
        count += *first != '.';
        kept = *first > '0' ? count : kept;
    }
    return kept;
}

static void check_against_libc(double value) {
    const NumberText number = number_text(value);
    assert_close(strtod(number.text, NULL), value, 0);
    const int digits = significant_digits(number.text);
    char shorter[320];
    snprintf(shorter, sizeof shorter, "%.*g", digits - 1, value);
    if (digits > 1 && fabs(value) >= DBL_MIN && strtod(shorter, NULL) == value)
        fail_msg("%s could be %s", number.text, shorter);
}

static void familiar_numbers_look_as_typed(UNUSED_STATE) {
    static const char *const texts[] = {"0",
                                        "-0",
                                        "1",
                                        "-2.5",
                                        "0.1",
                                        "1200",
                                        "123456789012345",
                                        "1e-05",
                                        "0.0001",
                                        "1e+15",
                                        "1e-15",
                                        "1e+100",
                                        "1e-300",
                                        "-1.25e-07",
                                        "inf",
                                        "-inf",
                                        "0.30000000000000004"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_string_equal(number_text(strtod(texts[i], NULL)).text, texts[i]);
}

static void powers_and_their_neighbours_read_back(UNUSED_STATE) {
    for (int exponent = -70; exponent <= 70; exponent++) {
        const double powers[] = {ldexp(1, exponent), pow(10, exponent)};
        for (size_t i = 0; i < COUNT_OF(powers); i++) {
            check_against_libc(powers[i]);
            check_against_libc(nextafter(powers[i], 0));
            check_against_libc(nextafter(powers[i], INFINITY));
        }
    }
    check_against_libc(DBL_MAX);
    check_against_libc(DBL_TRUE_MIN);
}

static void random_numbers_read_back_and_are_shortest(UNUSED_STATE) {
    uint64_t seed = 1;
    for (int i = 0; i < 50000; i++) {
        check_against_libc(test_normal(&seed) * pow(10, 34 * test_uniform(&seed) - 17));
        check_against_libc(round(1e6 * test_normal(&seed)) / pow(10, i % 12));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(familiar_numbers_look_as_typed),
        cmocka_unit_test(powers_and_their_neighbours_read_back),
        cmocka_unit_test(random_numbers_read_back_and_are_shortest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
