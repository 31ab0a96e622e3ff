#include "stage/job.h"

#include <float.h>

RowSet job_rows(const Job *job, int64_t replicate) {
    const Dataset *dataset = &job->dataset;
    const Generator *generator = dataset->generated ? &job->config.data.generate : NULL;
    return (RowSet){dataset->train,
                    dataset->weighted,
                    job_origin(job),
                    {job->config.seed, dataset->train->n_rows, generator},
                    replicate};
}

RowSet job_test_rows(const Job *job) {
    return (RowSet){job->dataset.test, job->dataset.weighted, job_origin(job),
                    .replicate = FULL_DATA};
}

FitSettings job_fit_settings(const Job *job, int model) {
    const Config *config = &job->config;
    return (FitSettings){config->prior,
                         config->estimators,
                         config->n_estimators,
                         job->dataset.train->n_rows,
                         model_is_raw(&job->grid.models[model]),
                         square(DBL_EPSILON * job_origin(job)) * job->dataset.mean_weight};
}

FitShape job_fit_shape(const Job *job, int model, int64_t n_sets) {
    return (FitShape){job->grid.models[model].n_basis + 1, 1 + job->config.n_estimators, n_sets,
                      false};
}
