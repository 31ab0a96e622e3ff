#include "stage/job.h"

#include <float.h>

RowSet job_rows(const Job *job, int64_t replicate) {
    const Dataset *dataset = &job->dataset;
    const Generator *generator = dataset->generated ? &job->config.data.generate : NULL;
    return (RowSet){
        dataset->train,
        dataset->weighted,
        job_origin(job),
        {job->config.seed, dataset->train->n_rows, generator,
         MIN(job->config.folds, dataset->groups ? dataset->n_groups : dataset->train->n_rows),
         .groups = dataset->groups, .n_groups = dataset->n_groups, .memo = job->plan.count_memo},
        .replicate = replicate};
}

FitSettings job_fit_settings(const Job *job, int model) {
    const Config *config = &job->config;
    return (FitSettings){config->prior,
                         config->estimators,
                         job_estimates(job, model) - 1,
                         job->dataset.train->n_rows,
                         model_is_raw(&job->grid.models[model]),
                         square(DBL_EPSILON * job_origin(job)) * job->dataset.mean_weight};
}

RowSet job_test_rows(const Job *job, const Design *design) {
    const RowSet all = {job->dataset.test, job->dataset.weighted, job_origin(job),
                        .replicate = FULL_DATA};
    return design->kind == DESIGN_PROCESS ? row_set_sample(all, MAX_SAMPLE_ROWS) : all;
}

FitShape job_fit_shape(const Job *job, int model, int64_t n_sets) {
    const Design *design = job_design(job, model);
    int n_weights = job_order(job, model) - 1;
    if (design->kind == DESIGN_PROCESS && job->dataset.test)
        n_weights += (int)MIN(job->dataset.test->n_rows, MAX_SAMPLE_ROWS);
    return (FitShape){n_weights, job_estimates(job, model), n_sets, false};
}
