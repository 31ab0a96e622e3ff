#include "stage/costs.h"

double stream_height(const Job *job, int order) {
    const RowSource *train = job->dataset.train, *test = job->dataset.test;
    const double most = (double)MAX(train->n_rows, test ? test->n_rows : 0);
    return fmin(row_stream_capacity(order), most + PAGE_BYTES / VALUE_BYTES);
}

double stream_bytes(const Job *job, const Design *design) {
    const int order = factor_order(design->model.n_columns);
    return design->bytes.columns +
           VALUE_BYTES * stream_height(job, order) * (order + job->dataset.n_inputs);
}

double fit_to_rows_bytes(const Job *job, const Design *design, double fitting) {
    return fitting + stream_bytes(job, design) + panel_bytes(design->order) +
           VALUE_BYTES * (double)design->model.context_size;
}

double stream_seconds(const Job *job, const Design *design, double rows) {
    const double per_input = job->dataset.generated ? 30e-9 : 4e-9;
    return rows *
           (per_input * job->dataset.n_inputs + 0.6e-9 * design->order + design->seconds.columns);
}

double job_fit_seconds(const Job *job, int model, double n_rows, bool warm) {
    const Model *own = job_model(job, model);
    const FitSettings settings = job_fit_settings(job, model);
    return own->type->fit_seconds(own, &settings, n_rows, warm);
}

ModelBytes job_model_bytes(const Job *job, const Machine *machine, int model) {
    const Model *own = job_model(job, model);
    const FitSettings settings = job_fit_settings(job, model);
    return own->type->bytes(own, &settings, machine_counter(machine));
}
