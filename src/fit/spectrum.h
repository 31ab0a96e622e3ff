/* A Problem reduced so far that the evidence at any lambda = alpha / beta costs O(M), and the
 * search for its global maximum. */
#pragma once

#include "linalg/problem.h"

typedef enum {
    /* The upper bidiagonal form of [b A], with b first, as dgebrd leaves it:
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
    /* Squared error that is kept out of the reduction, where rounding would lend A a little of it.
     */
    double rest;
} Spectrum;

/* The evidence against ln alpha at the fitted beta. */
enum { CURVE_POINTS = 81 };
#define CURVE_STEP 0.25
typedef struct {
    double first_ln_alpha;
    double log_evidence[CURVE_POINTS];
} EvidenceCurve;

/* Scratch for the calls below, for spectra up to this length. */
double *spectrum_work_new(Pool *pool, int length);

/* The global maximum over whichever of prior->alpha and prior->beta is 0. */
marlik_evidence spectrum_maximise(const Spectrum *spectrum, const marlik_prior *prior,
                                  double *work);

/* The same for several spectra of one kind and length, under priors that differ only in the value
 * of a fixed beta. Each result is what spectrum_maximise gives. */
void spectra_maximise(const Spectrum *spectra, const marlik_prior *priors, int count,
                      marlik_evidence *fits, double *work);

void spectrum_curve(const Spectrum *spectrum, const marlik_evidence *fit, EvidenceCurve *curve,
                    double *work);

/* For a chain: the ridge weights y [length] in its own coordinates, for 0 < lambda <= infinity.
 * The right reflectors take (0, y) to (0, w). */
void chain_solve(const Spectrum *chain, double lambda, double *y, double *work);
