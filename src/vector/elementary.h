/* The exponential, sine and cosine on Lanes. Only *_lanes.c files include this. */
#pragma once

#include "vector/lanes.h"

/* Adding this rounds a small number to an integer, which is then the low bits of the sum. */
#define ROUNDING_SHIFT 0x1.8p52

/* The steps of one exponential wait for each other, so several are best taken side by side. */
enum { EXP_AT_ONCE = 4 };
// NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is a name
#define FOR_EACH(i, count) _Pragma("GCC unroll 4") for (int i = 0; i < (count); i++)

/* In place, for a constant count up to EXP_AT_ONCE, and to about one unit in the last place. The
 * argument is clamped to [-700, 700], so the result is never subnormal or infinite. */
LANES_INLINE void lanes_exp_each(Lanes *values, int count) {
    const double ln2_high = 0x1.62e42feep-1, ln2_low = 0x1.a39ef35793c76p-33;
    /* The series of (exp r - 1 - r) / r^2, in two interleaved halves. */
    const double series[][2] = {{1. / 479001600, 1. / 6227020800},
                                {1. / 3628800, 1. / 39916800},
                                {1. / 40320, 1. / 362880},
                                {1. / 720, 1. / 5040},
                                {1. / 24, 1. / 120},
                                {1. / 2, 1. / 6}};
    Lanes shifted[EXP_AT_ONCE], r[EXP_AT_ONCE], even[EXP_AT_ONCE], odd[EXP_AT_ONCE];
    FOR_EACH (i, count) {
        const Lanes x = lanes_max(lanes_of(-700), lanes_min(lanes_of(700), values[i]));
        shifted[i] = x * M_LOG2E + (ROUNDING_SHIFT + 1023);
        const Lanes power = shifted[i] - (ROUNDING_SHIFT + 1023);
        r[i] = (x - power * ln2_high) - power * ln2_low;
        even[i] = lanes_of(series[0][0]);
        odd[i] = lanes_of(series[0][1]);
    }
#pragma GCC unroll 5
    for (int k = 1; k < 6; k++)
        FOR_EACH (i, count) {
            even[i] = series[k][0] + r[i] * r[i] * even[i];
            odd[i] = series[k][1] + r[i] * r[i] * odd[i];
        }
    FOR_EACH (i, count)
        values[i] = (1 + (r[i] + r[i] * r[i] * (even[i] + r[i] * odd[i]))) *
                    (Lanes)((Bits)shifted[i] << 52);
}

LANES_INLINE Lanes lanes_exp(Lanes value) {
    lanes_exp_each(&value, 1);
    return value;
}

typedef struct {
    Lanes sin, cos;
} Turn;

/* The sine and cosine of 2 pi turns. Counting in turns makes the range reduction exact. */
LANES_INLINE Turn lanes_turn(Lanes turns) {
    const Lanes fraction = lanes_select(
        lanes_abs(turns) < 0x1p51, turns - ((turns + ROUNDING_SHIFT) - ROUNDING_SHIFT), turns * 0);
    const Lanes shifted = 4 * fraction + ROUNDING_SHIFT;
    const Lanes angle = (4 * fraction - (shifted - ROUNDING_SHIFT)) * M_PI_2, a2 = angle * angle;
    Lanes sine = lanes_of(1), cosine = lanes_of(1);
#pragma GCC unroll 8
    for (int k = 16; k > 0; k -= 2) {
        sine = 1 - a2 * (1. / (k * (k + 1))) * sine;
        cosine = 1 - a2 * (1. / (k * (k - 1))) * cosine;
    }
    sine *= angle;
    const Bits quadrant = (Bits)shifted;
    const Mask odd = (Mask)(-(quadrant & 1));
    const Bits sign = (quadrant & 2) << 62;
    return (Turn){.sin = (Lanes)((Bits)lanes_select(odd, cosine, sine) ^ sign),
                  .cos = (Lanes)((Bits)lanes_select(odd, -sine, cosine) ^ sign)};
}
