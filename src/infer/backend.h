/* The one way in which a model is fitted to a set of rows, whatever does the linear algebra:
 *
 *   1. reduce the set's factor to a Spectrum, and maximise the evidence on it;
 *   2. take the ridge weights at that lambda, and at each ridge estimator's;
 *   3. solve the other estimators that work from the factor.
 *
 * A bootstrap replicate is factored with its counts as drawn, which the estimators need, while its
 * evidence is defined with counts of mean 1 over the rows present. With p the share of the rows
 * that are present, beta(as drawn) = p beta(mean 1), and nothing else differs. */
#pragma once

#include <float.h>

#include "infer/fit.h"

typedef struct {
    marlik_prior prior;
    const marlik_estimator *estimators;
    int n_estimators;
    int64_t n_rows;     /* of the full data */
    bool raw;           /* whether columns may differ hugely in size */
    double least_noise; /* the variance of the rounding in t, if t was shifted; or 0 */
    double leeway;      /* as in ThetaStart, for the first search */
} FitSettings;

static inline double least_noise_of(double origin, double mean_weight) {
    return (DBL_EPSILON * origin) * (DBL_EPSILON * origin) * mean_weight;
}

enum { RIDGES_AT_ONCE = 64 };

/* The linear algebra of one factored set of rows: LAPACK in infer/fitter.h, or a ScaLAPACK group.
 */
typedef struct Backend {
    int64_t n_rows;      /* that are present */
    double *search_work; /* from spectrum_work_new, by the end of `reduce` */
    bool omits_mean;     /* the evidence fit's weights are left for the posterior to give */
    marlik_status (*reduce)(struct Backend *self, Spectrum *spectrum);
    /* Makes the evidence identical on every rank of a group. NULL for one process. */
    void (*agree)(struct Backend *self, marlik_evidence *evidence);
    /* (w0, w) at up to RIDGES_AT_ONCE values of 0 < lambda <= infinity, into zeros. */
    marlik_status (*ridges)(struct Backend *self, int count, const double *lambdas,
                            double *const *weights);
    /* Step 3. It comes last, so it may free what `reduce` made. */
    marlik_status (*estimate)(struct Backend *self, Fit *fit, int64_t set);
} Backend;

/* Fills in one set of the fit, but for estimators that need the rows themselves. */
marlik_status fit_model(Backend *backend, const FitSettings *settings, Fit *fit, int64_t set);

/* The same for set 0, without the evidence fit. */
marlik_status fit_estimators(Backend *backend, const FitSettings *settings, Fit *fit);

/* For code that searches many sets at once: the prior of a set with n_rows present, and a call that
 * stores the maximum found under that prior in the fit. */
marlik_prior fit_prior(const FitSettings *settings, int64_t n_rows);
marlik_status fit_record(const FitSettings *settings, int64_t n_rows,
                         const marlik_evidence *evidence, Fit *fit, int64_t set);
