/* The vector code behind search.h. */
#pragma once

#include "infer/search.h"
#include "vector/dispatch.h"

/* The search tries lambda = 2^TOP_EXPONENT, halving down, in units of |A|^2. */
enum { TOP_EXPONENT = 19, GRID_POINTS = 980 };

LANES_DECLARE(void, search_spectra,
              (const Spectrum *spectra, const marlik_prior *priors, int count,
               marlik_evidence *fits, double *work));
LANES_DECLARE(void, trace_curve,
              (const Spectrum *spectrum, const marlik_evidence *fit, EvidenceCurve *curve,
               double *work));
