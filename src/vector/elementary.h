/* The exponential, sine and cosine on Lanes. Only *_lanes.c files include this. */
#pragma once

#include "vector/lanes.h"

/* Adding this rounds a small number to an integer, which is then the low bits of the sum. */
#define ROUNDING_SHIFT 0x1.8p52

/* To about one unit in the last place. The argument is clamped to [-700, 700], so the result is
 * never subnormal or infinite. */
LANES_INLINE Lanes lanes_exp(Lanes value) {
    const double ln2_high = 0x1.62e42feep-1, ln2_low = 0x1.a39ef35793c76p-33;
    const Lanes x = lanes_max(lanes_of(-700), lanes_min(lanes_of(700), value));
    const Lanes shifted = x * M_LOG2E + (ROUNDING_SHIFT + 1023);
    const Lanes power = shifted - (ROUNDING_SHIFT + 1023);
    const Lanes r = (x - power * ln2_high) - power * ln2_low, r2 = r * r;
    /* The series of (exp r - 1 - r) / r^2, in two interleaved halves. */
    Lanes even = lanes_of(1. / 479001600), odd = lanes_of(1. / 6227020800);
    even = 1. / 3628800 + r2 * even, odd = 1. / 39916800 + r2 * odd;
    even = 1. / 40320 + r2 * even, odd = 1. / 362880 + r2 * odd;
    even = 1. / 720 + r2 * even, odd = 1. / 5040 + r2 * odd;
    even = 1. / 24 + r2 * even, odd = 1. / 120 + r2 * odd;
    even = 1. / 2 + r2 * even, odd = 1. / 6 + r2 * odd;
    return (1 + (r + r2 * (even + r * odd))) * (Lanes)((Bits)shifted << 52);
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
