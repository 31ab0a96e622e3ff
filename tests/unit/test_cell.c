#include "check.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "io/table/text/cell.h"

static void assert_as_strtod(const char *text) {
    const Cell cell = cell_read(text);
    if (cell.kind != CELL_NUMBER || cell.value != strtod(text, NULL))
        fail_msg("%s was read as %.17g", text, cell.value);
}

static void random_decimals_round_as_strtod_does(UNUSED_STATE) {
    uint64_t seed = 1;
    for (int trial = 0; trial < 300000; trial++) {
        char text[64];
        const int n_digits = 1 + (int)(22 * test_uniform(&seed));
        const int point = (int)((n_digits + 1) * test_uniform(&seed));
        int length = 0;
        for (int i = 0; i < n_digits; i++) {
            if (i == point)
                text[length++] = '.';
            text[length++] = (char)('0' + (int)(10 * test_uniform(&seed)));
        }
        snprintf(text + length, sizeof text - length, "e%d", (int)(70 * test_uniform(&seed)) - 40);
        assert_as_strtod(text);
    }
}

/* Odd multiples of half a unit in the last place, and their neighbours in the last digit. */
static void ties_and_near_ties_round_as_strtod_does(UNUSED_STATE) {
    uint64_t seed = 2;
    for (int trial = 0; trial < 30000; trial++) {
        const uint64_t odd = (uint64_t)(0x1p52 * (1 + test_uniform(&seed))) * 2 + 1;
        const uint64_t fives[] = {1, 5, 25, 125};
        for (int k = 0; k < 4; k++)
            for (int step = -1; step <= 1; step++) {
                char text[64];
                snprintf(text, sizeof text, "%" PRIu64 "e-%d", odd * fives[k] + step, k);
                assert_as_strtod(text);
            }
    }
    const char *edges[] = {"9999999999999999999",
                           "18446744073709551616",
                           "1e-27",
                           "1e23",
                           "4.9e-324",
                           "1e-99999999999999999",
                           "0e9999",
                           "1e100"};
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        assert_as_strtod(edges[i]);
}

static void other_spellings_have_their_values(UNUSED_STATE) {
    const struct {
        const char *text;
        double value;
    } cases[] = {{"1.5D+03", 1500},    {"-2,5", -2.5},  {"+.5", 0.5}, {"5.", 5},
                 {"1,5d-40", 1.5e-40}, {"\u22123", -3}, {"007", 7}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_close(cell_read(cases[i].text).value, cases[i].value, 0);
}

static void assert_kind(CellKind kind, const char *const *texts) {
    for (; *texts; texts++)
        if (cell_read(*texts).kind != kind || !isnan(cell_read(*texts).value))
            fail_msg("'%s' is of kind %d", *texts, cell_read(*texts).kind);
}

static void what_is_no_number_is_told_apart(UNUSED_STATE) {
    assert_kind(CELL_MISSING, (const char *[]){"NA", "nan", "-nan", "n/a", "#N/A", NULL});
    assert_kind(CELL_HUGE, (const char *[]){"inf", "-Infinity", "1.1e100", "1e999999999999", NULL});
    assert_kind(CELL_GROUPED, (const char *[]){"1,234.5", "1.234,5", "1 234", "1'234", "-1,234,567",
                                               "1\u00a0234,5", "12,34,567", NULL});
    assert_kind(CELL_DATE, (const char *[]){"2024-01-02", "01.02.2024", NULL});
    assert_kind(CELL_DASH, (const char *[]){"-", "--", ".", "***", NULL});
    assert_kind(CELL_WORD,
                (const char *[]){"0x1p3", "2024-13-02", "12:3", "1/2", "5%", "$5", "1e", "+", "e5",
                                 "1,", "1 2", "--1", "nan(1)", "#DIV/0!", NULL});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_decimals_round_as_strtod_does),
        cmocka_unit_test(ties_and_near_ties_round_as_strtod_does),
        cmocka_unit_test(other_spellings_have_their_values),
        cmocka_unit_test(what_is_no_number_is_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
