#include "study/baseline.h"

#include "linalg/reduction.h"
#include "rows/reader.h"

enum { ORDER = 2 };

static bool factor_rows(const Job *job, Factor *factor, FactorWork *work, Error *error) {
    Job constant = *job;
    constant.grid = (Grid){.models = &(Model){.spec = {1, &(marlik_part){0}}}, .n_models = 1};
    RowSource *source = job->dataset.train;
    RowStream stream;
    const bool done = row_stream_open(&stream, &constant, 0, error) &&
                      row_stream_factor(&stream, source, (Span){0, source->n_rows}, 0, FULL_DATA,
                                        factor, work, error);
    row_stream_close(&stream);
    return done;
}

static bool find_evidence(Pool *pool, const Job *job, const double *packed, int n_basis,
                          double *log_evidence, Error *error) {
    Factor factor = factor_new(pool, ORDER);
    FactorWork work = factor_work_new(pool, ORDER);
    double *truncated = POOL_NEW(pool, double, factor_packed_size(ORDER));
    double *search_work = spectrum_work_new(pool, 1);
    Reduction *reduction = reduction_new(pool, 1, ROUTE_BIDIAGONAL);
    TRY(succeeded(pool_status(pool), error));
    if (packed) {
        factor_truncate(packed, n_basis, 0, truncated);
        factor_unpack(&factor, truncated);
    } else {
        TRY(factor_rows(job, &factor, &work, error));
    }
    const Problem problem = problem_of(&factor, 0, job->config.prior.intercept);
    Spectrum spectrum;
    TRY(succeeded(reduction_compute(reduction, &problem, &spectrum), error));
    *log_evidence = spectrum_maximise(&spectrum, &job->config.prior, search_work).log_evidence;
    return true;
}

bool baseline_evidence(const Job *job, const double *factor, int n_basis, double *log_evidence,
                       Error *error) {
    Pool pool = {0};
    const bool done = find_evidence(&pool, job, factor, n_basis, log_evidence, error);
    pool_release(&pool);
    return done;
}
