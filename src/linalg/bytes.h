/* The memory of matrices, for plans. Pages that are never touched cost nothing. */
#pragma once

#include "base/pool.h"
#include "linalg/rates.h"

enum { PAGE_BYTES = 4096 };

static inline double square_bytes(double order) {
    return VALUE_BYTES * order * order;
}

/* A square array of which only the upper triangle is written. */
static inline double upper_bytes(Pool counter, double order) {
    const double whole = square_bytes(order);
    return counter.huge_pages ? whole : fmin(whole, whole / 2 + PAGE_BYTES * order);
}

/* The panels of LAPACK's blocked routines, and the basis: 448 values for each column. */
static inline double panel_bytes(double order) {
    return VALUE_BYTES * 448 * order;
}
