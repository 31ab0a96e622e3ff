/* A Problem reduced so far that its evidence and ridge weights at any lambda cost O(M). */
#pragma once

#include "linalg/problem.h"

typedef enum {
    /* A "chain" is the upper bidiagonal form of [b A], with b first, as dgebrd leaves it:
     * `diagonal` has length + 1 entries and `coupling` is the superdiagonal. */
    SPECTRUM_CHAIN,
    /* From A = U S V': `coupling` holds the singular values, diagonal[1..] is U'b, and
     * diagonal[0]^2 is what U leaves of b. */
    SPECTRUM_SINGULAR,
} SpectrumKind;

typedef struct {
    SpectrumKind kind;
    int length;
    const double *diagonal; /* [length + 1] */
    const double *coupling; /* [length] */
    Totals totals;
    double rest; /* squared error that no w can remove, kept apart so that rounding cannot either */
} Spectrum;

/* For a chain: the ridge weights y [length] in its own coordinates, for 0 < lambda <= infinity.
 * The right reflectors take (0, y) to (0, w). `work` holds `length` values. */
void chain_solve(const Spectrum *chain, double lambda, double *y, double *work);
