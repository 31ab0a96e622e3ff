/* Rough seconds on one core of about 40 GFLOP/s. They size and order tasks. They are fixed formulas
 * and never timings, since block sizes must not depend on the machine. For the same reason, a
 * change to one of them changes the last bits of results. */
#pragma once

#include <math.h>

#include "base/numbers.h"

#define PEAK_RATE 40e9
#define LEVEL_2_RATE 12e9

/* Bytes are counted in doubles, since a job that is to be refused may pass any integer. */
#define VALUE_BYTES 8.0

/* `half_order` is the order at which the routine reaches half of the peak rate. */
static inline double level_3_seconds(double flops, double order, double half_order) {
    return flops * (order + half_order) / (order * PEAK_RATE);
}

static inline double qr_seconds(double rows, double order) {
    return 3e-6 + level_3_seconds(2 * rows * order * fmin(order, rows), order, 150);
}

/* QR of one triangle on top of another. */
static inline double stacking_seconds(double order) {
    return level_3_seconds(2 * order * square(order) / 3, order, 300);
}

static inline double reduction_seconds(double rows, double order) {
    return 8. / 3 * order * square(fmin(order, rows)) / LEVEL_2_RATE;
}
