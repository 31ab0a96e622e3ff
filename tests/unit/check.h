/* cmocka with the headers that it needs, a tolerance check, and seeded random numbers. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a parameter, not an expression */
#define UNUSED_STATE void **state __attribute__((unused))

#define assert_close(actual, expected, tolerance)                                                  \
    do {                                                                                           \
        const double actual_ = (actual), expected_ = (expected);                                   \
        if (!(actual_ == expected_ || fabs(actual_ - expected_) <= (tolerance)))                   \
            fail_msg("%s is %.17g, not %.17g", #actual, actual_, expected_);                       \
    } while (0)

static inline double test_uniform(uint64_t *seed) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return ((double)(*seed >> 11) + 0.5) * 0x1p-53;
}

static inline double test_normal(uint64_t *seed) {
    const double radius = sqrt(-2 * log(test_uniform(seed)));
    return radius * cos(2 * M_PI * test_uniform(seed));
}
