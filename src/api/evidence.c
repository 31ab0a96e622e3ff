#include <cblas.h>
#include <math.h>

#include "api/arguments.h"

/* With `next`, also the re-estimates at the result. */
static marlik_status evaluate(const marlik_data *data, const marlik_prior *prior, bool may_choose,
                              marlik_evidence *evidence, marlik_prior *next) {
    PASS(check_prior(prior, may_choose));
    GIVEN(evidence);
    LOCAL_POOL pool = {0};
    Problem problem;
    PASS(data_problem(data, prior->intercept, &problem));
    REQUIRE(problem.totals.n >= 1, "data has one row, and a flat intercept needs two");
    const FitSettings settings = {*prior, .n_rows = data->factor.n_rows, .raw = true};
    Fitter fitter = fitter_new(&pool, &settings, problem.n_basis);
    fitter.backend.omits_mean = !next;
    Fit fit;
    PASS(fit_new(&pool, (FitShape){problem.n_basis + 1, 1, 1, .detailed = true}, &fit));
    PASS(fit_model(fitter_backend(&fitter, &problem), &settings, &fit, 0));
    *evidence = fit_evidence(&fit);
    if (!next)
        return MARLIK_OK;

    double mse = 0;
    const double *weights = fit.values;
    PASS(marlik_data_mse(data, weights, &mse));
    const double squared_norm = square(cblas_dnrm2(problem.cols, weights + problem.first, 1));
    const double squared_error = mse * square(data->factor.r[0]);
    const double freedom = problem.totals.n - evidence->gamma;
    next->alpha =
        squared_norm > 0 && evidence->gamma > 0 ? evidence->gamma / squared_norm : INFINITY;
    if (freedom > 0)
        next->beta = fmin(freedom / squared_error, problem.totals.max_beta);
    return MARLIK_OK;
}

marlik_status marlik_evidence_at(const marlik_data *data, const marlik_prior *prior,
                                 marlik_evidence *evidence) {
    return evaluate(data, prior, false, evidence, NULL);
}

marlik_status marlik_evidence_step(const marlik_data *data, marlik_prior *prior) {
    return evaluate(data, prior, false, &(marlik_evidence){0}, prior);
}

marlik_status marlik_evidence_maximise(const marlik_data *data, const marlik_prior *prior,
                                       marlik_evidence *evidence) {
    return evaluate(data, prior, true, evidence, NULL);
}
