#include "study/baseline.h"

#include "infer/fitter.h"

static bool factor_rows(const Job *job, Factor *factor, FactorWork *work, Error *error) {
    const RowSet set = job_rows(job, FULL_DATA);
    RowStream stream;
    const bool done = row_stream_open(&stream, NULL, NULL, &set, error) &&
                      row_stream_factor(&stream, &set, row_set_all(&set), factor, work, error);
    row_stream_close(&stream);
    return done;
}

bool baseline_evidence(const Job *job, const double *packed, int n_basis, double *log_evidence,
                       double *sum_log_weights, Error *error) {
    FitSettings settings = job_fit_settings(job, 0);
    settings.raw = false;
    LOCAL_POOL pool = {0};
    Factor factor = factor_new(&pool, factor_order(0));
    FactorWork work = factor_work_new(&pool, factor.order);
    double *truncated = POOL_NEW(&pool, double, factor_packed_size(factor.order));
    TRY(succeeded(pool_status(&pool), error));
    if (packed) {
        factor_truncate(packed, n_basis, 0, truncated);
        factor_unpack(&factor, truncated);
    } else {
        TRY(factor_rows(job, &factor, &work, error));
    }
    *sum_log_weights = factor.sum_log_weights;
    return succeeded(factor_evidence(&settings, &factor, factor_basis(factor.order), log_evidence),
                     error);
}
