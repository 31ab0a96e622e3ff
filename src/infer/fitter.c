#include "infer/fitter.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"
#include "linalg/rates.h"

static marlik_status reduce(Backend *backend, Spectrum *spectrum) {
    const Fitter *self = (Fitter *)backend;
    return reduction_compute(self->reduction, self->problem, spectrum);
}

static marlik_status ridges(Backend *backend, int count, const double *lambdas,
                            double *const *weights) {
    for (int k = 0; k < count; k++)
        PASS(reduction_weights(((Fitter *)backend)->reduction, lambdas[k], weights[k]));
    return MARLIK_OK;
}

static marlik_status estimate(Backend *backend, Fit *fit, int64_t set) {
    Fitter *self = (Fitter *)backend;
    return estimators_solve(&self->estimators, self->problem, fit, set);
}

Fitter fitter_new(Pool *pool, const FitSettings *settings, int max_basis) {
    const int max_cols = max_basis + 1;
    return (Fitter){
        .backend = {.search_work = spectrum_work_new(pool, max_cols),
                    .reduce = reduce,
                    .ridges = ridges,
                    .estimate = estimate},
        .settings = *settings,
        .reduction = reduction_new(pool, max_cols, settings->n_rows,
                                   settings->raw ? ROUTE_JACOBI : ROUTE_NORMAL),
        .batch = batch_new(pool, MIN(max_cols, MAX_BATCH_COLS)),
        .estimators = estimator_work_new(pool, max_cols, settings->n_rows, settings->estimators,
                                         settings->n_estimators),
    };
}

double fitter_seconds(const FitSettings *settings, double order, double n_rows) {
    double seconds = 1e-6 + reduction_seconds(n_rows, order);
    uint64_t seen = 0;
    for (int e = 0; e < settings->n_estimators; e++) {
        const marlik_estimator *estimator = &settings->estimators[e];
        const EstimatorType *type = estimator_type(estimator->method);
        seconds += 1e-7 + 4 * square(order) / LEVEL_2_RATE;
        if (type->seconds)
            seconds += type->seconds(estimator, n_rows, order, !(seen >> estimator->method & 1));
        seen |= (uint64_t)1 << estimator->method;
    }
    return seconds;
}

Backend *fitter_backend(Fitter *self, const Problem *problem) {
    self->problem = problem;
    self->backend.n_rows = problem->factor->n_rows;
    return &self->backend;
}

/* The steps of fit_model, with one set in each lane. */
static marlik_status fit_in_lanes(Fitter *self, Fit *fit, int64_t first) {
    const FitSettings *settings = &self->settings;
    Batch *batch = &self->batch;
    marlik_prior priors[BATCH_SIZE];
    marlik_evidence found[BATCH_SIZE];
    double lambdas[BATCH_SIZE];
    for (int i = 0; i < batch->count; i++)
        priors[i] = fit_prior(settings, batch->problems[i].factor->n_rows);
    LANES_PICK(batch_reduce)(batch);
    for (int i = 0; i < batch->count; i++)
        totals_limit_beta(&batch->spectra[i].totals, settings->least_noise);
    spectra_maximise(batch->spectra, priors, batch->count, found, self->backend.search_work);
    for (int i = 0; i < batch->count; i++)
        PASS(fit_record(settings, batch->problems[i].factor->n_rows, &found[i], fit, first + i));

    for (int k = 0; k < fit->n_estimates; k++) {
        const double fixed = k > 0 ? ridge_lambda(&settings->estimators[k - 1]) : 0;
        for (int i = 0; i < batch->count; i++)
            lambdas[i] = k > 0 ? fixed : found[i].alpha / found[i].beta;
        if (k == 0 || fixed > 0)
            LANES_PICK(batch_weights)(batch, lambdas, fit_weights(fit, k, first));
    }
    for (int i = 0; i < batch->count; i++)
        PASS(estimators_solve(&self->estimators, &batch->problems[i], fit, first + i));
    return MARLIK_OK;
}

marlik_status fitter_sets(Fitter *self, const Factor *factors, int count, Fit *fit, int64_t first) {
    Problem *problems = self->batch.problems;
    bool in_lanes = count > 1 && fit->n_values <= MAX_BATCH_COLS;
    self->batch.count = count;
    for (int i = 0; i < count; i++) {
        problems[i] = problem_of(&factors[i], fit->n_values - 1, self->settings.prior.intercept);
        in_lanes = in_lanes && !(self->settings.raw && problem_is_graded(&problems[i]));
    }
    if (in_lanes)
        return fit_in_lanes(self, fit, first);
    for (int i = 0; i < count; i++)
        PASS(fit_model(fitter_backend(self, &problems[i]), &self->settings, fit, first + i));
    return MARLIK_OK;
}

/* The fitter is freed before the posterior is made, so that a wide model never holds both. */
marlik_status fit_with_posterior(Pool *pool, const FitSettings *settings, const Problem *problem,
                                 Fit *fit, Posterior *posterior) {
    Pool own = {0};
    Fitter fitter = fitter_new(&own, settings, problem->n_basis);
    fitter.backend.omits_mean = true;
    const marlik_status status =
        own.exhausted ? MARLIK_NO_MEMORY
                      : fit_model(fitter_backend(&fitter, problem), settings, fit, 0);
    pool_release(&own);
    PASS(status);

    const marlik_evidence evidence = fit_evidence(fit);
    PASS(posterior_create(pool, problem, &evidence, posterior));
    memcpy(fit->values, posterior->weights, sizeof(double) * fit->n_values);
    return MARLIK_OK;
}

marlik_status factor_evidence(const FitSettings *settings, const Factor *factor, int n_basis,
                              double *log_evidence) {
    FitSettings own = *settings;
    own.n_estimators = 0;
    own.n_rows = factor->n_rows;
    const Problem problem = problem_of(factor, n_basis, own.prior.intercept);
    LOCAL_POOL pool = {0};
    Fitter fitter = fitter_new(&pool, &own, problem.n_basis);
    fitter.backend.omits_mean = true;
    Fit fit;
    PASS(fit_new(&pool, (FitShape){problem.n_basis + 1, 1, .n_sets = 1}, &fit));
    PASS(fit_model(fitter_backend(&fitter, &problem), &own, &fit, 0));
    *log_evidence = fit.log_evidence[0];
    return MARLIK_OK;
}
