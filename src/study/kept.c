#include "study/kept.h"

#include "stage/restore.h"

Fitted fitted_of(const Job *job, const Results *results, int model) {
    Fitted fitted = job_open(job, model, results->contexts[model]);
    fitted_set_evidence(&fitted, &results->fits[model]);
    fitted.probability = results->probability[model];
    fitted.model.passed_over = results->passed_over[model];
    return fitted;
}

bool restore_kept(const Job *job, const Results *results, int model, bool with_root, Fitted *fitted,
                  Error *error) {
    const StageRemains remains = {&results->fits[model], results->factors[model],
                                  job_design(job, model)->order, results->contexts[model],
                                  with_root ? NULL : results->weights[model]};
    const bool done = job_restore(job, model, &remains, fitted, error);
    fitted->probability = results->probability[model];
    fitted->model.passed_over = results->passed_over[model];
    return done;
}

bool estimator_weights_of(Pool *pool, const Job *job, const Results *results, int model,
                          const double **weights, Error *error) {
    const int64_t n_own = job_order(job, model) - 1, n_full = job->grid.models[model].n_basis + 1;
    const int n_estimators = job_estimates(job, model) - 1;
    const double *own = *weights = n_estimators > 0 ? results->weights[model] + n_own : NULL;
    const ColumnsType *columns = job_model(job, model)->type->columns;
    if (!own || !columns->expand)
        return true;
    double *full = POOL_NEW(pool, double, n_estimators *n_full);
    RowStream stream;
    bool done = job_open_stream(job, model, results->contexts[model], &stream, error) &&
                succeeded(pool_status(pool), error);
    for (int e = 0; done && e < n_estimators; e++)
        done = columns->expand(&stream, own + e * n_own, full + e * n_full, error);
    row_stream_close(&stream);
    *weights = full;
    return done;
}
