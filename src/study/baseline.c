#include "study/baseline.h"

#include "infer/fitter.h"
#include "stage/pass/row_stream.h"

static bool factor_rows(const Job *job, Factor *factor, FactorWork *work, Error *error) {
    const RowSet set = job_rows(job, FULL_DATA);
    RowStream stream;
    const bool done = row_stream_open(&stream, job, CONSTANT_MODEL, NULL, error) &&
                      row_stream_factor(&stream, &set, row_set_all(&set), factor, work, error);
    row_stream_close(&stream);
    return done;
}

static bool find_evidence(Pool *pool, const Job *job, const double *packed, int n_basis,
                          double *log_evidence, Error *error) {
    FitSettings settings = job_fit_settings(job, 0);
    settings.n_estimators = 0;
    settings.raw = false;
    const FitShape shape = {.n_weights = 1, .n_estimates = 1, .n_sets = 1};
    Factor factor = factor_new(pool, factor_order(0));
    FactorWork work = factor_work_new(pool, factor.order);
    Fitter fitter = fitter_new(pool, &settings, 0);
    double *truncated = POOL_NEW(pool, double, factor_packed_size(factor.order));
    double *values = POOL_NEW(pool, double, fit_size(shape));
    TRY(succeeded(pool_status(pool), error));
    if (packed) {
        factor_truncate(packed, n_basis, 0, truncated);
        factor_unpack(&factor, truncated);
    } else {
        TRY(factor_rows(job, &factor, &work, error));
    }
    Fit fit = fit_view(shape, values);
    TRY(succeeded(fitter_sets(&fitter, &factor, 1, &fit, 0), error));
    *log_evidence = *fit.log_evidence;
    return true;
}

bool baseline_evidence(const Job *job, const double *factor, int n_basis, double *log_evidence,
                       Error *error) {
    Pool pool = {0};
    const bool done = find_evidence(&pool, job, factor, n_basis, log_evidence, error);
    pool_release(&pool);
    return done;
}
