/* Small arithmetic helpers. The macros evaluate their arguments twice. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define DOUBLES_IN(type) ((int64_t)(sizeof(type) / sizeof(double)))

#define NORMAL_95 1.959963984540054 /* half the width of a 95% interval, in sds */

/* The half-open range [first, first + count). */
typedef struct {
    int64_t first, count;
} Span;

/* Declares `part`, and runs it over a span in pieces of at most `size`. */
// NOLINTBEGIN(bugprone-macro-parentheses): `part` is a name
#define FOR_PARTS(part, span, size)                                                                \
    for (Span part = span_part(span, (span).first, size); part.count > 0;                          \
         part = span_part(span, part.first + part.count, size))
// NOLINTEND(bugprone-macro-parentheses)

static inline Span span_part(Span span, int64_t first, int64_t size) {
    return (Span){first, MIN(size, span.first + span.count - first)};
}

static inline int64_t divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t round_up(int64_t a, int64_t multiple) {
    return divide_up(a, multiple) * multiple;
}

/* Entries in one triangle of a square matrix, diagonal included. */
static inline int64_t triangle(int64_t order) {
    return order * (order + 1) / 2;
}

static inline double square(double value) {
    return value * value;
}

/* To a multiple of the greatest power of ten that is no more than `unit`, so that it prints short.
 */
static inline double round_to_unit(double value, double unit) {
    const double decimals = -floor(log10(unit)), power = pow(10, fabs(decimals));
    const double near = decimals > 0 ? round(value * power) / power : round(value / power) * power;
    return isfinite(near) ? near + 0.0 : value; /* adding 0 turns -0 into 0 */
}

static inline bool is_positive(double value) {
    return value > 0 && isfinite(value);
}

static inline bool are_finite(const double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

static inline int compare_doubles(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* From the least up. None may be NaN. */
static inline void sort_doubles(double *values, int64_t count) {
    qsort(values, (size_t)count, sizeof *values, compare_doubles);
}
