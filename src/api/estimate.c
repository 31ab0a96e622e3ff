#include <float.h>
#include <math.h>

#include "api/arguments.h"
#include "base/numbers.h"
#include "fit/estimator/estimator.h"
#include "fit/estimator/lms.h"

static bool is_valid(const marlik_estimator *estimator) {
    switch (estimator->method) {
    case MARLIK_LEAST_SQUARES:
        return true;
    case MARLIK_RIDGE:
    case MARLIK_LASSO:
        return isfinite(estimator->ln_lambda);
    case MARLIK_LQ:
        return isfinite(estimator->ln_lambda) && isfinite(estimator->q) && estimator->q >= 1;
    case MARLIK_LMS:
        return isfinite(estimator->rate) && estimator->rate >= 0 && estimator->passes >= 1;
    }
    return false;
}

static marlik_status estimate(Pool *pool, const Problem *problem,
                              const marlik_estimator *estimators, int n_estimators, double *weights,
                              marlik_fit_status *statuses) {
    const int64_t stride = problem->n_basis + 1;
    Reduction *reduction = NULL;
    for (int e = 0; e < n_estimators; e++) {
        if (estimators[e].method != MARLIK_RIDGE)
            continue;
        Spectrum spectrum;
        if (!reduction)
            PASS(reduce_problem(pool, problem, &reduction, &spectrum));
        PASS(reduction_weights(reduction, fmax(exp(estimators[e].ln_lambda), DBL_MIN),
                               weights + e * stride));
        statuses[e] = MARLIK_FIT_OK;
    }
    EstimatorWork *work = estimator_work_new(pool, problem->cols, estimators, n_estimators);
    PASS(pool_status(pool));
    return estimators_solve(work, problem, weights, stride, statuses);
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
    if (lms) {
        while (lms_next_sweep(lms))
            sweep(lms, n_basis, rows);
        lms_results(lms, 0, weights, 0, status);
    }
    const marlik_status result = pool_status(&pool);
    pool_release(&pool);
    return result;
}
