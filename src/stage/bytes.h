/* Pieces of the stages' memory formulas. Pages that are never touched cost nothing. */
#pragma once

#include "linalg/rates.h"
#include "stage/job.h"

enum { PAGE_BYTES = 4096 };

static inline double square_bytes(double order) {
    return VALUE_BYTES * order * order;
}

/* A square array of which only the upper triangle is written. */
static inline double upper_bytes(const Machine *machine, double order) {
    const double whole = square_bytes(order);
    return machine->huge_pages ? whole : fmin(whole, whole / 2 + PAGE_BYTES * order);
}

static inline double packed_bytes(const Design *design) {
    return VALUE_BYTES * (double)factor_packed_size(design->order);
}

/* The panels of LAPACK's blocked routines, and the basis: 448 values for each column. */
static inline double panel_bytes(const Design *design) {
    return VALUE_BYTES * 448 * design->order;
}
