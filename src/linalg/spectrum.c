#include "linalg/spectrum.h"

#include <math.h>

#include "base/numbers.h"

/* The recurrence of infer/profile_lanes.h gives each y as a multiple of the one before. */
void chain_solve(const Spectrum *chain, double lambda, double *y, double *work) {
    const double *d = chain->diagonal, *e = chain->coupling;
    double share = 1, *gain = work;
    for (int j = chain->length - 1; j >= 0; j--) {
        const double q = lambda + square(d[j + 1]) * share, p = square(e[j]) + q;
        share = isinf(q) ? 1 : q / p;
        gain[j] = e[j] / p;
    }
    for (int j = 0; j < chain->length; j++)
        y[j] = gain[j] * (j == 0 ? d[0] : -d[j] * y[j - 1]);
}
