#include "stage/costs.h"

/* Few rows fill only the top of each column of a block. */
double stream_bytes(const Job *job, const Design *design) {
    const RowSource *train = job->dataset.train, *test = job->dataset.test;
    const int order = factor_order(design->model.n_columns);
    const int64_t filled =
        MAX(train->n_rows, test ? test->n_rows : 0) + PAGE_BYTES / (int64_t)sizeof(double);
    Pool counter = {.counting = true};
    (void)row_stream_new(&counter, order, (int)MIN(filled, row_stream_capacity(order)),
                         train->n_inputs);
    (void)factor_work_new(&counter, order);
    return design->bytes.columns + counter.bytes;
}

double fit_to_rows_bytes(const Job *job, const Design *design, double fitting) {
    return fitting + stream_bytes(job, design) + VALUE_BYTES * (double)design->model.context_size;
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
