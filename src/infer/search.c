#include "infer/search.h"

double *spectrum_work_new(Pool *pool, int length) {
    return POOL_NEW(pool, double, (2 * (int64_t)length + 1 + GRID_POINTS) * MAX_LANES);
}

void spectra_maximise(const Spectrum *spectra, const marlik_prior *priors, int count,
                      marlik_evidence *fits, double *work) {
    LANES_PICK(search_spectra)(spectra, priors, count, fits, work);
    for (int i = 0; i < count; i++) {
        marlik_prior prior = priors[i];
        if (prior_caps_beta(&prior, &fits[i]))
            LANES_PICK(search_spectra)(&spectra[i], &prior, 1, &fits[i], work);
    }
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
