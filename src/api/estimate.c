#include <math.h>
#include <string.h>

#include "api/arguments.h"
#include "infer/estimator/estimator.h"
#include "infer/estimator/lms.h"

static marlik_status check_estimator(const marlik_estimator *each, int number, bool from_rows) {
    const EstimatorType *type = estimator_type(each->method);
    REQUIRE(type && (type->source == FROM_ROWS) == from_rows,
            "estimator %d has a method that this call does not take", number);
    const char *bad = type->reads & READS_LAMBDA && !isfinite(each->ln_lambda)        ? "ln_lambda"
                      : type->reads & READS_Q && !(each->q >= 1 && isfinite(each->q)) ? "q"
                      : type->reads & READS_RATE && each->rate != 0 && !is_positive(each->rate)
                          ? "rate"
                      : type->reads & READS_PASSES && each->passes < 1 ? "passes"
                                                                       : NULL;
    REQUIRE(!bad, "estimator %d has its %s out of range", number, bad);
    return MARLIK_OK;
}

static void copy_estimates(const Fit *fit, double *weights, marlik_fit_status *statuses) {
    for (int64_t e = 0; e + 1 < fit->n_estimates; e++) {
        memcpy(weights + e * fit->n_values, fit_weights(fit, 1 + (int)e, 0),
               sizeof(double) * fit->n_values);
        statuses[e] = (marlik_fit_status)fit->status[1 + e];
    }
}

marlik_status marlik_estimate(const marlik_data *data, marlik_intercept intercept,
                              const marlik_estimator *estimators, int n_estimators, double *weights,
                              marlik_fit_status *statuses) {
    Problem problem;
    PASS(data_problem(data, intercept, &problem));
    REQUIRE(n_estimators >= 0, "n_estimators is %d", n_estimators);
    for (int e = 0; e < n_estimators; e++) {
        GIVEN(estimators);
        GIVEN(weights);
        GIVEN(statuses);
        PASS(check_estimator(&estimators[e], e, false));
    }
    LOCAL_POOL pool = {0};
    const FitSettings settings = {
        .estimators = estimators, .n_estimators = n_estimators, .raw = true};
    Fitter fitter = fitter_new(&pool, &settings, problem.n_basis);
    Fit fit;
    PASS(fit_new(&pool, (FitShape){problem.n_basis + 1, 1 + n_estimators, .n_sets = 1}, &fit));
    PASS(fit_estimators(fitter_backend(&fitter, &problem), &settings, &fit));
    copy_estimates(&fit, weights, statuses);
    return MARLIK_OK;
}

static void sweep(Lms *lms, int n_basis, const marlik_rows *rows) {
    double row_weights[BLOCK_ROWS];
    FOR_PARTS (part, ((Span){0, rows->count}), BLOCK_ROWS) {
        for (int i = 0; i < part.count; i++)
            row_weights[i] = row_weight(rows, part.first + i);
        lms_load(lms, (int)part.count, n_basis > 0 ? rows->phi + part.first : NULL, rows_ld(rows),
                 rows->t + part.first);
        lms_apply(lms, 0, row_weights);
    }
}

marlik_status marlik_estimate_lms(int n_basis, const marlik_rows *rows, marlik_intercept intercept,
                                  const marlik_estimator *estimator, double *weights,
                                  marlik_fit_status *status) {
    PASS(check_size(n_basis));
    PASS(check_intercept(intercept));
    PASS(check_rows(rows, n_basis, true));
    GIVEN(estimator);
    GIVEN(weights);
    GIVEN(status);
    PASS(check_estimator(estimator, 0, true));
    LOCAL_POOL pool = {0};
    Lms *lms = lms_new(&pool, n_basis, intercept, estimator, 1, 1, BLOCK_ROWS);
    Fit fit;
    PASS(fit_new(&pool, (FitShape){n_basis + 1, 2, .n_sets = 1}, &fit));
    while (lms_next_sweep(lms))
        sweep(lms, n_basis, rows);
    lms_results(lms, 0, &fit, 0);
    copy_estimates(&fit, weights, status);
    return MARLIK_OK;
}
