#include "fit/spectrum.h"

#include <math.h>

#include "base/numbers.h"
#include "fit/spectrum_kernels.h"

double *spectrum_work_new(Pool *pool, int length) {
    return POOL_NEW(pool, double, (2 * (int64_t)length + 1 + GRID_POINTS) * MAX_LANES);
}

void spectra_maximise(const Spectrum *spectra, const marlik_prior *priors, int count,
                      marlik_evidence *fits, double *work) {
    LANES_PICK(search_spectra)(spectra, priors, count, fits, work);
}

marlik_evidence spectrum_maximise(const Spectrum *spectrum, const marlik_prior *prior,
                                  double *work) {
    marlik_evidence fit;
    spectra_maximise(spectrum, prior, 1, &fit, work);
    return fit;
}

void spectrum_curve(const Spectrum *spectrum, const marlik_evidence *fit, EvidenceCurve *curve,
                    double *work) {
    LANES_PICK(trace_curve)(spectrum, fit, curve, work);
}

/* The recurrence of profile_lanes.h gives each y as a multiple of the one before. */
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
