#include "check.h"

#include <string.h>

#include "builds.h"
#include "rows/bootstrap.h"
#include "vector/random.h"

enum { MAX_ROWS = 5000 };

static double binomial_mass(int64_t trials, double p, int64_t k) {
    const double n = (double)trials, hits = (double)k;
    return exp(lgamma(n + 1) - lgamma(hits + 1) - lgamma(n - hits + 1) + hits * log(p) +
               (n - hits) * log1p(-p));
}

/* Pearson's statistic over the well-filled cells is within five sd of its mean. */
static void assert_binomial(const double *seen, int64_t trials, double p, double n_samples) {
    double statistic = 0, cells = 0;
    for (int64_t k = 0; k <= trials; k++) {
        const double expected = n_samples * binomial_mass(trials, p, k);
        if (expected >= 10) {
            statistic += square(seen[k] - expected) / expected;
            cells++;
        }
    }
    assert_true(cells >= 2 && statistic < cells + 5 * sqrt(2 * cells));
}

static void philox_gives_its_published_block_in_every_build(UNUSED_STATE) {
    const uint32_t key[2] = {0xa4093822, 0x299f31d0};
    const uint32_t expected[4] = {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1};
    for (int build = 0; build < N_BUILDS; build++)
        for (uint32_t block = 0; block < PHILOX_RUN; block++) {
            const uint32_t counter[4] = {0x243f6a88 - block, 0x85a308d3, 0x13198a2e, 0x03707344};
            uint32_t words[4][PHILOX_RUN];
            BUILD_OF(philox_run, build)(key, counter, words);
            for (int word = 0; word < 4; word++)
                assert_int_equal(words[word][block], expected[word]);
        }
}

static void binomial_draws_follow_their_distribution(UNUSED_STATE) {
    const struct {
        int64_t trials;
        double p;
    } cases[] = {{7, 0.5}, {300, 0.02}, {40, 0.3}, {512, 0.5}, {300, 0.9}, {MAX_ROWS, 0.43}};
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        double seen[MAX_ROWS + 1] = {0};
        Random random = random_stream(1, RANDOM_SPLIT, 0, c);
        for (int i = 0; i < 100000; i++)
            seen[random_binomial(&random, cases[c].trials, cases[c].p)]++;
        assert_binomial(seen, cases[c].trials, cases[c].p, 100000);
    }
}

static void counts_are_multinomial(UNUSED_STATE) {
    const int sizes[] = {3, 25, 129, 256, 257, 700};
    for (size_t s = 0; s < COUNT_OF(sizes); s++) {
        const int n = sizes[s];
        double of_first[MAX_ROWS + 1] = {0}, of_last[MAX_ROWS + 1] = {0};
        for (int replicate = 0; replicate < 10000; replicate++) {
            uint8_t counts[MAX_ROWS];
            bootstrap_counts(5, replicate, n, (Span){0, n}, counts);
            int total = 0, in_first_third = 0;
            for (int i = 0; i < n; i++) {
                total += counts[i];
                in_first_third += i < n / 3 ? counts[i] : 0;
            }
            assert_int_equal(total, n);
            of_first[in_first_third]++;
            of_last[counts[n - 1]]++;
        }
        assert_binomial(of_first, n, floor(n / 3.0) / n, 10000);
        assert_binomial(of_last, n, 1.0 / n, 10000);
    }
}

static void any_span_of_counts_stands_alone(UNUSED_STATE) {
    uint64_t seed = 1;
    uint8_t whole[MAX_ROWS], part[MAX_ROWS];
    bootstrap_counts(9, 4, MAX_ROWS, (Span){0, MAX_ROWS}, whole);
    for (int trial = 0; trial < 100; trial++) {
        const int64_t first = (int64_t)(test_uniform(&seed) * MAX_ROWS);
        const int64_t count = 1 + (int64_t)(test_uniform(&seed) * (double)(MAX_ROWS - first - 1));
        bootstrap_counts(9, 4, MAX_ROWS, (Span){first, count}, part);
        assert_memory_equal(part, whole + first, (size_t)count);
    }
}

static void counts_reach_past_32_bits_of_rows(UNUSED_STATE) {
    const int64_t n_rows = INT64_C(5) << 32;
    uint8_t counts[MAX_ROWS];
    bootstrap_counts(9, 4, n_rows, (Span){n_rows - MAX_ROWS, MAX_ROWS}, counts);
    double seen[UINT8_MAX + 1] = {0};
    for (int i = 0; i < MAX_ROWS; i++)
        seen[counts[i]]++;
    for (int k = 0; k < 4; k++)
        assert_close(seen[k] / MAX_ROWS, exp(-1 - lgamma(k + 1)), 0.03);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(philox_gives_its_published_block_in_every_build),
        cmocka_unit_test(binomial_draws_follow_their_distribution),
        cmocka_unit_test(counts_are_multinomial),
        cmocka_unit_test(any_span_of_counts_stands_alone),
        cmocka_unit_test(counts_reach_past_32_bits_of_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
