#include "stage/job.h"

RowSet job_rows(const Job *job, int64_t replicate) {
    RowSet set = config_rows(&job->config, &job->dataset);
    set.resampling.memo = job->plan.count_memo;
    set.replicate = replicate;
    return set;
}

FitSettings job_fit_settings(const Job *job, int model) {
    return config_fit_settings(&job->config, &job->dataset, &job->grid.models[model]);
}

Fitted job_open(const Job *job, int model, const double *context) {
    const FitSettings settings = job_fit_settings(job, model);
    const RowSet train = job_rows(job, FULL_DATA);
    return fitted_open(job_model(job, model), &settings, &train, context);
}

bool job_open_stream(const Job *job, int model, const double *context, RowStream *stream,
                     Error *error) {
    const RowSet train = job_rows(job, FULL_DATA);
    return row_stream_open(stream, job_model(job, model), context, &train, error);
}

RowSet held_out_sample(const Job *job) {
    RowSet sample = row_set_sample(job_rows(job, FULL_DATA), MAX_SAMPLE_ROWS);
    sample.in_pairs = true;
    return sample;
}

static RowSet affordable_part(RowSet rows, const Design *design, const double *context) {
    const LocalType *local = design->model.type->local;
    return local && context ? row_set_thinned(rows, (double)local->most_scored(context)) : rows;
}

RowSet job_scored_rows(const Job *job, const Design *design, const double *context) {
    return design->model.type->local ? affordable_part(held_out_sample(job), design, context)
                                     : job_rows(job, FULL_DATA);
}

RowSet job_test_rows(const Job *job, const Design *design, const double *context) {
    const RowSet all = {job->dataset.test, job->dataset.weighted, job_origin(job),
                        .replicate = FULL_DATA};
    return design->model.type->columns
               ? all
               : affordable_part(row_set_sample(all, MAX_SAMPLE_ROWS), design, context);
}

FitShape job_fit_shape(const Job *job, int model, int64_t n_sets) {
    int n_values = job_order(job, model) - 1;
    if (!job->grid.models[model].type->columns && job->dataset.test)
        n_values += (int)MIN(job->dataset.test->n_rows, MAX_SAMPLE_ROWS);
    return (FitShape){n_values, job_estimates(job, model), n_sets, false};
}
