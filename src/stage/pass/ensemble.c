#include "stage/pass/ensemble.h"

#include <math.h>
#include <string.h>

double *ensemble_weights(Pool *pool, const Job *job, int model, const Fit *replicates) {
    const int64_t n = replicates->n_sets, n_values = replicates->n_values;
    const int64_t n_curves = MIN(n, ENSEMBLE_CURVES), size = (1 + n_curves) * n_values;
    double *kept = POOL_NEW(pool, double, ensemble_weights_size(job, model));
    for (int fit = 0; kept && fit < replicates->n_estimates; fit++) {
        const double *weights = fit_weights(replicates, fit, 0);
        double *mean = kept + fit * size;
        for (int64_t r = 0; r < n; r++)
            for (int64_t j = 0; j < n_values; j++)
                mean[j] += weights[r * n_values + j];
        for (int64_t j = 0; j < n_values; j++)
            mean[j] /= (double)n;
        memcpy(mean + n_values, weights, sizeof(double) * n_curves * n_values);
        for (int64_t curve = 0; curve <= n_curves; curve++)
            mean[curve * n_values] += job_origin(job);
    }
    return kept;
}

int64_t ensemble_weights_size(const Job *job, int model) {
    if (!job->dataset.generated)
        return 0;
    const FitShape shape =
        job_fit_shape(job, model, 1 + MIN(job->config.replicates, ENSEMBLE_CURVES));
    return shape.n_estimates * shape.n_sets * shape.n_values;
}

static bool trace_curves(const Job *job, int model, RowStream *stream, const double *weights,
                         const Ensemble *ensemble, Error *error) {
    const int n_values = job_fit_shape(job, model, 1).n_values;
    const RowSet set = job_test_rows(job, job_design(job, model), NULL);
    FOR_PARTS (block, row_set_all(&set), stream->capacity) {
        const int64_t first = block.first;
        TRY(row_stream_read(stream, &set, block, error));
        for (int64_t fit = 0; fit < job_estimates(job, model); fit++) {
            const double *mean = weights + fit * (1 + ensemble->n_curves) * n_values;
            row_stream_predict(stream, (int)block.count, n_values, mean, 0,
                               ensemble->mean + fit * EVALUATION_POINTS + first);
            row_stream_predict_all(
                stream, (int)block.count, n_values, mean + n_values, ensemble->n_curves,
                ensemble->curves + fit * ensemble->n_curves * EVALUATION_POINTS + first,
                EVALUATION_POINTS);
        }
    }
    return true;
}

bool ensemble_create(Pool *pool, const Job *job, int model, const double *context,
                     const double *weights, Ensemble *ensemble, Error *error) {
    const int64_t n_values = (int64_t)(1 + job->config.n_estimators) * EVALUATION_POINTS;
    ensemble->n_curves = (int)MIN(job->config.replicates, ENSEMBLE_CURVES);
    ensemble->mean = POOL_NEW(pool, double, n_values);
    ensemble->curves = POOL_NEW(pool, double, n_values * ensemble->n_curves);
    TRY(succeeded(pool_status(pool), error));
    for (int64_t i = (int64_t)job_estimates(job, model) * EVALUATION_POINTS; i < n_values; i++)
        ensemble->mean[i] = NAN;
    for (int64_t i = (int64_t)job_estimates(job, model) * EVALUATION_POINTS * ensemble->n_curves;
         i < n_values * ensemble->n_curves; i++)
        ensemble->curves[i] = NAN;
    RowStream stream;
    const bool done = job_open_stream(job, model, context, &stream, error) &&
                      trace_curves(job, model, &stream, weights, ensemble, error);
    row_stream_close(&stream);
    return done;
}
