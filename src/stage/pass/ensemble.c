#include "stage/pass/ensemble.h"

#include <cblas.h>
#include <string.h>

#include "stage/pass/row_stream.h"

double *ensemble_weights(Pool *pool, const Job *job, int model, const Fit *replicates) {
    const int64_t n = replicates->n_sets, n_weights = replicates->n_weights;
    const int64_t n_curves = MIN(n, ENSEMBLE_CURVES), size = (1 + n_curves) * n_weights;
    double *kept = POOL_NEW(pool, double, ensemble_weights_size(job, model));
    for (int fit = 0; kept && fit < replicates->n_estimates; fit++) {
        const double *weights = fit_weights(replicates, fit, 0);
        double *mean = kept + fit * size;
        for (int64_t r = 0; r < n; r++)
            for (int64_t j = 0; j < n_weights; j++)
                mean[j] += weights[r * n_weights + j];
        for (int64_t j = 0; j < n_weights; j++)
            mean[j] /= (double)n;
        memcpy(mean + n_weights, weights, sizeof(double) * n_curves * n_weights);
        for (int64_t curve = 0; curve <= n_curves; curve++)
            mean[curve * n_weights] += job_origin(job);
    }
    return kept;
}

int64_t ensemble_weights_size(const Job *job, int model) {
    if (!job->dataset.generated)
        return 0;
    return (1 + job->config.n_estimators) * (1 + MIN(job->config.replicates, ENSEMBLE_CURVES)) *
           (job->grid.models[model].n_basis + 1);
}

static bool trace_curves(const Job *job, RowStream *stream, const double *weights,
                         const Ensemble *ensemble, Error *error) {
    const int n_weights = stream->order - 1;
    const RowSet set = job_test_rows(job);
    FOR_PARTS (block, row_set_all(&set), stream->capacity) {
        const int64_t first = block.first;
        TRY(row_stream_read(stream, &set, block, error));
        for (int64_t fit = 0; fit <= job->config.n_estimators; fit++) {
            const double *mean = weights + fit * (1 + ensemble->n_curves) * n_weights;
            cblas_dgemv(CblasColMajor, CblasNoTrans, (int)block.count, n_weights, 1, stream->matrix,
                        stream->ld, mean, 1, 0, ensemble->mean + fit * EVALUATION_POINTS + first,
                        1);
            cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, (int)block.count,
                        ensemble->n_curves, n_weights, 1, stream->matrix, stream->ld,
                        mean + n_weights, n_weights, 0,
                        ensemble->curves + fit * ensemble->n_curves * EVALUATION_POINTS + first,
                        EVALUATION_POINTS);
        }
    }
    return true;
}

bool ensemble_create(Pool *pool, const Job *job, int model, const double *weights,
                     Ensemble *ensemble, Error *error) {
    const int64_t n_values = (int64_t)(1 + job->config.n_estimators) * EVALUATION_POINTS;
    ensemble->n_curves = (int)MIN(job->config.replicates, ENSEMBLE_CURVES);
    ensemble->mean = POOL_NEW(pool, double, n_values);
    ensemble->curves = POOL_NEW(pool, double, n_values * ensemble->n_curves);
    TRY(succeeded(pool_status(pool), error));
    RowStream stream;
    const bool done = row_stream_open(&stream, job, model, error) &&
                      trace_curves(job, &stream, weights, ensemble, error);
    row_stream_close(&stream);
    return done;
}
