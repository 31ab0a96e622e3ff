/* The one place where an input is taken to its logarithm, and back. */
#pragma once

#include <math.h>

#include "marlik/basis.h"

/* Whether the input enters as ln x itself, which only positive values have. */
static inline bool scale_needs_positive(const marlik_scale *scale) {
    return scale->log && scale->log_unit == 0;
}

/* What the scale's min, max, mean and sd describe: x, ln x or asinh(x / c). NaN if x has none. */
static inline double scale_forward(const marlik_scale *scale, double x) {
    if (scale_needs_positive(scale))
        return x > 0 ? log(x) : NAN;
    return scale->log ? asinh(x / scale->log_unit) : x;
}

static inline double scale_back(const marlik_scale *scale, double value) {
    if (scale_needs_positive(scale))
        return exp(value);
    return scale->log ? scale->log_unit * sinh(value) : value;
}

/* scale_forward as a share of the scale's range. */
static inline double scale_position(const marlik_scale *scale, double x) {
    return (scale_forward(scale, x) - scale->min) / (scale->max - scale->min);
}

/* The text around an input's name, as in "ln(" age ")" and "asinh(" dose "/0.001)". It has the
 * digits that give c back exactly. */
typedef struct {
    const char *before;
    char after[40];
} ScaleName;

ScaleName scale_name(const marlik_scale *scale);
