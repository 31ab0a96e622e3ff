/* The global maximum of the evidence over alpha and beta, from a Spectrum. */
#pragma once

#include "linalg/spectrum.h"
#include "vector/dispatch.h"

/* The evidence against ln alpha at the fitted beta. */
enum { CURVE_POINTS = 81 };
#define CURVE_STEP 0.25
typedef struct {
    double first_ln_alpha;
    double log_evidence[CURVE_POINTS];
} EvidenceCurve;

/* Scratch for the calls below, for spectra up to this length. */
double *spectrum_work_new(Pool *pool, int length);

/* Whether a fit went past prior->max_beta. If so, this fixes beta there, for a second search. */
static inline bool prior_caps_beta(marlik_prior *prior, const marlik_evidence *fit) {
    const bool past = prior->beta == 0 && prior->max_beta > 0 && fit->beta > prior->max_beta;
    prior->beta = past ? prior->max_beta : prior->beta;
    return past;
}

/* The global maximum over whichever of prior->alpha and prior->beta is 0. */
marlik_evidence spectrum_maximise(const Spectrum *spectrum, const marlik_prior *prior,
                                  double *work);

/* The same for several spectra of one kind and length, under priors that differ only in the value
 * of a fixed beta. Each result is what spectrum_maximise gives. */
void spectra_maximise(const Spectrum *spectra, const marlik_prior *priors, int count,
                      marlik_evidence *fits, double *work);

void spectrum_curve(const Spectrum *spectrum, const marlik_evidence *fit, EvidenceCurve *curve,
                    double *work);

/* ---- The vector code behind these ---- */

/* The search tries lambda = 2^TOP_EXPONENT, halving down, in units of |A|^2. */
enum { TOP_EXPONENT = 19, GRID_POINTS = 980 };

LANES_DECLARE(void, search_spectra,
              (const Spectrum *spectra, const marlik_prior *priors, int count,
               marlik_evidence *fits, double *work));
LANES_DECLARE(void, trace_curve,
              (const Spectrum *spectrum, const marlik_evidence *fit, EvidenceCurve *curve,
               double *work));
