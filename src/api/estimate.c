#include <math.h>
#include <string.h>

#include "api/arguments.h"
#include "base/numbers.h"
#include "fit/estimator/estimator.h"
#include "fit/estimator/lms.h"

static bool is_valid(const marlik_estimator *estimator) {
    const EstimatorType *type = estimator_type(estimator->method);
    return type && (!(type->reads & READS_LAMBDA) || isfinite(estimator->ln_lambda)) &&
           (!(type->reads & READS_Q) || (isfinite(estimator->q) && estimator->q >= 1)) &&
           (!(type->reads & READS_RATE) || (isfinite(estimator->rate) && estimator->rate >= 0)) &&
           (!(type->reads & READS_PASSES) || estimator->passes >= 1);
}

static void copy_estimates(const Fit *fit, double *weights, marlik_fit_status *statuses) {
    for (int64_t e = 0; e + 1 < fit->n_estimates; e++) {
        memcpy(weights + e * fit->n_weights, fit_weights(fit, 1 + (int)e, 0),
               sizeof(double) * fit->n_weights);
        statuses[e] = (marlik_fit_status)fit->status[1 + e];
    }
}

static marlik_status estimate(Pool *pool, const Problem *problem,
                              const marlik_estimator *estimators, int n_estimators, double *weights,
                              marlik_fit_status *statuses) {
    const FitSettings settings = {
        .estimators = estimators, .n_estimators = n_estimators, .raw = true};
    Fitter fitter = fitter_new(pool, &settings, problem->n_basis);
    Fit fit;
    PASS(fit_new(pool, (FitShape){problem->n_basis + 1, 1 + n_estimators, .n_sets = 1}, &fit));
    PASS(fit_estimators(fitter_backend(&fitter, problem), &settings, &fit, 0));
    copy_estimates(&fit, weights, statuses);
    return MARLIK_OK;
}

marlik_status marlik_estimate(const marlik_data *data, marlik_intercept intercept,
                              const marlik_estimator *estimators, int n_estimators, double *weights,
                              marlik_fit_status *statuses) {
    Problem problem;
    PASS(data_problem(data, intercept, &problem));
    REQUIRE(n_estimators == 0 || (n_estimators > 0 && estimators && weights && statuses));
    for (int e = 0; e < n_estimators; e++)
        REQUIRE(is_valid(&estimators[e]) && estimators[e].method != MARLIK_LMS);
    Pool pool = {0};
    const marlik_status status =
        estimate(&pool, &problem, estimators, n_estimators, weights, statuses);
    pool_release(&pool);
    return status;
}

static void sweep(Lms *lms, int n_basis, const marlik_rows *rows) {
    double row_weights[BLOCK_ROWS];
    for (int64_t first = 0; first < rows->count; first += BLOCK_ROWS) {
        const int count = (int)MIN(BLOCK_ROWS, rows->count - first);
        for (int i = 0; i < count; i++)
            row_weights[i] = row_weight(rows, first + i);
        lms_load(lms, count, n_basis > 0 ? rows->phi + first : NULL, rows_ld(rows),
                 rows->t + first);
        lms_apply(lms, 0, row_weights);
    }
}

marlik_status marlik_estimate_lms(int n_basis, const marlik_rows *rows, marlik_intercept intercept,
                                  const marlik_estimator *estimator, double *weights,
                                  marlik_fit_status *status) {
    PASS(check_size(n_basis));
    PASS(check_intercept(intercept));
    PASS(check_rows(rows, n_basis, true));
    REQUIRE(estimator && estimator->method == MARLIK_LMS && is_valid(estimator) && weights &&
            status);
    Pool pool = {0};
    Lms *lms = lms_new(&pool, n_basis, intercept, estimator, 1, 1, BLOCK_ROWS);
    Fit fit;
    const marlik_status result = fit_new(&pool, (FitShape){n_basis + 1, 2, .n_sets = 1}, &fit);
    if (result == MARLIK_OK) {
        while (lms_next_sweep(lms))
            sweep(lms, n_basis, rows);
        lms_results(lms, 0, &fit, 0);
        copy_estimates(&fit, weights, status);
    }
    pool_release(&pool);
    return result;
}
