#include "infer/backend.h"

#include <math.h>

#include "base/status.h"
#include "infer/estimator/estimator.h"
#include "infer/posterior.h"

static double share_present(const FitSettings *settings, int64_t n_rows) {
    return (double)n_rows / (double)settings->n_rows;
}

marlik_prior fit_prior(const FitSettings *settings, int64_t n_rows) {
    marlik_prior prior = settings->prior;
    prior.beta *= share_present(settings, n_rows);
    prior.max_beta *= share_present(settings, n_rows);
    return prior;
}

marlik_status fit_record(const FitSettings *settings, int64_t n_rows,
                         const marlik_evidence *evidence, Fit *fit, int64_t set) {
    fit->log_evidence[set] = evidence->log_evidence;
    fit->alpha[set] = evidence->alpha;
    fit->beta[set] = evidence->beta / share_present(settings, n_rows);
    fit_note_status(fit, 0, evidence->status);
    return isfinite(evidence->log_evidence) ? MARLIK_OK : MARLIK_NOT_FINITE;
}

/* Steps 2 and 3. `own` is the evidence fit's lambda, or 0 to leave its weights alone. */
static marlik_status find_weights(Backend *backend, const FitSettings *settings, double own,
                                  Fit *fit, int64_t set) {
    double lambdas[RIDGES_AT_ONCE], *weights[RIDGES_AT_ONCE];
    for (int k = 0, count = 0; k < fit->n_estimates; k++) {
        lambdas[count] = k == 0 ? own : ridge_lambda(&settings->estimators[k - 1]);
        weights[count] = fit_weights(fit, k, set);
        count += lambdas[count] > 0;
        if (count == RIDGES_AT_ONCE || (count > 0 && k + 1 == fit->n_estimates)) {
            PASS(backend->ridges(backend, count, lambdas, weights));
            count = 0;
        }
    }
    return backend->estimate(backend, fit, set);
}

marlik_status fit_model(Backend *backend, const FitSettings *settings, Fit *fit, int64_t set) {
    Spectrum spectrum;
    PASS(backend->reduce(backend, &spectrum));
    totals_limit_beta(&spectrum.totals, settings->least_noise);
    const marlik_prior prior = fit_prior(settings, backend->n_rows);
    marlik_evidence evidence = spectrum_maximise(&spectrum, &prior, backend->search_work);
    if (backend->agree)
        backend->agree(backend, &evidence);
    PASS(fit_record(settings, backend->n_rows, &evidence, fit, set));

    double lambda = evidence.alpha / evidence.beta;
    if (fit->details) {
        fit->details->gamma = evidence.gamma;
        spectrum_curve(&spectrum, &evidence, &fit->details->curve, backend->search_work);
        const Posterior shape = posterior_shape(fit->n_values - 1, prior.intercept, &evidence);
        lambda = posterior_lambda(&evidence, backend->n_rows, shape.n_free);
    }
    return find_weights(backend, settings, backend->omits_mean ? 0 : lambda, fit, set);
}

marlik_status fit_estimators(Backend *backend, const FitSettings *settings, Fit *fit) {
    if (estimators_use(settings->estimators, settings->n_estimators, FROM_SPECTRUM))
        PASS(backend->reduce(backend, &(Spectrum){0}));
    return find_weights(backend, settings, 0, fit, 0);
}
