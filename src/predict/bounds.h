/* The least and the greatest value that a target can take, in its own units. */
#pragma once

#include <math.h>
#include <stdbool.h>

/* An open end is infinite. Zeros stand for no bounds at all. */
typedef struct {
    double low, high;
} Bounds;

/* Only a config holds this, until the rows are loaded. */
#define AUTO_BOUNDS ((Bounds){NAN, NAN})

static inline bool bounds_are_auto(Bounds bounds) {
    return isnan(bounds.low);
}

static inline Bounds bounds_between(double low, double high) {
    return isinf(low) && isinf(high) ? (Bounds){0, 0} : (Bounds){low, high};
}

/* With both ends infinite, in place of zeros. */
static inline Bounds bounds_ends(Bounds bounds) {
    return bounds.low < bounds.high ? bounds : (Bounds){-INFINITY, INFINITY};
}

/* NaN stays NaN. */
static inline double bounds_clip(Bounds bounds, double t) {
    const Bounds ends = bounds_ends(bounds);
    return t < ends.low ? ends.low : t > ends.high ? ends.high : t;
}
