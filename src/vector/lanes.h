/* The widest vector of doubles that the file is compiled for. Only *_lanes.c files include this. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "vector/dispatch.h"

#if defined(__AVX512F__)
#include <immintrin.h>
#define LANES 8
#elif defined(__AVX2__)
#include <immintrin.h>
#define LANES 4
#else
#define LANES 2
#endif

#define LANES_JOIN_(name, target) name##_##target
#define LANES_JOIN(name, target) LANES_JOIN_(name, target)
#define LANES_NAME(name) LANES_JOIN(name, LANES_TARGET)
#define LANES_INLINE static inline __attribute__((always_inline))

typedef double Lanes __attribute__((vector_size(8 * LANES)));
typedef __typeof__((Lanes){0} < (Lanes){0}) Mask; /* all ones or all zeros in each lane */
typedef uint64_t Bits __attribute__((vector_size(8 * LANES)));

LANES_INLINE Lanes lanes_of(double value) {
    return value - (Lanes){0};
}

LANES_INLINE Lanes lanes_load(const double *from) {
    Lanes value;
    memcpy(&value, from, sizeof value);
    return value;
}

LANES_INLINE void lanes_store(double *to, Lanes value) {
    memcpy(to, &value, sizeof value);
}

LANES_INLINE Lanes lanes_select(Mask mask, Lanes yes, Lanes no) {
    return (Lanes)((mask & (Mask)yes) | (~mask & (Mask)no));
}

/* Both give b when either is NaN. With AVX-512 a select is a masked operation, and on AMD
 * processors a loop of exponentials that used those ran at a fraction of the speed. */
LANES_INLINE Lanes lanes_min(Lanes a, Lanes b) {
#if LANES == 8
    return _mm512_min_pd(a, b);
#elif LANES == 4
    return _mm256_min_pd(a, b);
#else
    return lanes_select(a < b, a, b);
#endif
}

LANES_INLINE Lanes lanes_max(Lanes a, Lanes b) {
#if LANES == 8
    return _mm512_max_pd(a, b);
#elif LANES == 4
    return _mm256_max_pd(a, b);
#else
    return lanes_select(a > b, a, b);
#endif
}

LANES_INLINE Lanes lanes_abs(Lanes value) {
    return (Lanes)((Bits)value & (UINT64_MAX >> 1));
}

LANES_INLINE Lanes lanes_sqrt(Lanes value) {
    for (int lane = 0; lane < LANES; lane++)
        value[lane] = sqrt(value[lane]);
    return value;
}

LANES_INLINE bool lanes_any(Mask mask) {
    int64_t any = 0;
    for (int lane = 0; lane < LANES; lane++)
        any |= mask[lane];
    return any != 0;
}

LANES_INLINE double lanes_sum(Lanes value) {
    double sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += value[lane];
    return sum;
}

/* Whole numbers below 2^52. */
LANES_INLINE Lanes lanes_from_bits(Bits whole) {
    return (Lanes)(whole | (Bits)lanes_of(0x1p52)) - 0x1p52;
}

/* A biased exponent field, shifted down, as the power of two that it stands for. */
LANES_INLINE Lanes lanes_unbias(Bits exponent) {
    return lanes_from_bits(exponent) - 1023;
}

/* The power of two that takes a positive value into [1, 2). Adds the value's exponent to *sum. */
LANES_INLINE Lanes lanes_normaliser(Lanes value, Lanes *sum) {
    const Bits exponent = (Bits)value >> 52;
    *sum += lanes_unbias(exponent);
    return (Lanes)((2046 - exponent) << 52);
}

/* The natural logarithm of positive, normal numbers, to about two units in the last place. */
LANES_INLINE Lanes lanes_log(Lanes value) {
    const uint64_t one = 0x3ff0000000000000, root_half = 0x3fe6a09e667f3bcd;
    const Bits exponent = ((Bits)value + (one - root_half)) >> 52;
    const Lanes mantissa = (Lanes)((Bits)value - (exponent << 52) + one); /* in [0.707, 1.414) */
    /* ln m = 2 atanh s, by its series in two interleaved halves. */
    const Lanes s = (mantissa - 1) / (mantissa + 1), s2 = s * s, s4 = s2 * s2;
    const Lanes even = 2. / 3 + s4 * (2. / 7 + s4 * (2. / 11 + s4 * (2. / 15 + s4 * (2. / 19))));
    const Lanes odd = 2. / 5 + s4 * (2. / 9 + s4 * (2. / 13 + s4 * (2. / 17)));
    return lanes_unbias(exponent) * M_LN2 + s * (2 + s2 * (even + s2 * odd));
}
