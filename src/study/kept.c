#include "study/kept.h"

#include "stage/fitted_model.h"
#include "stage/pass/features.h"

Fitted fitted_of(const Job *job, const Results *results, int model) {
    Fitted fitted = fitted_outline(job, model, &results->fits[model]);
    fitted.probability = results->probability[model];
    fitted.posterior.weights = results->weights[model];
    return fitted;
}

bool fitted_complete(Pool *pool, const Job *job, const Results *results, int model, Fitted *fitted,
                     Error *error) {
    const FitRemains remains = {results->factors[model], job_design(job, model)->order,
                                results->contexts[model], .wants_root = false};
    return fitted_rebuild(pool, job, model, &remains, fitted, error);
}

bool estimator_weights_of(Pool *pool, const Job *job, const Results *results, int model,
                          const double **weights, Error *error) {
    const int64_t n_own = job_order(job, model) - 1, n_full = job->grid.models[model].n_basis + 1;
    const int n_estimators = job_estimates(job, model) - 1;
    const double *own = *weights = n_estimators > 0 ? results->weights[model] + n_own : NULL;
    if (!own || job_design(job, model)->kind != DESIGN_SPANNED)
        return true;
    double *full = POOL_NEW(pool, double, n_estimators *n_full);
    Pool scratch = {0};
    RowSpan span;
    const bool done = succeeded(pool_status(pool), error) &&
                      span_create(&scratch, job, model, &span, NULL, error);
    for (int e = 0; done && e < n_estimators; e++) {
        full[e * n_full] = own[e * n_own];
        row_span_expand(&span, own + e * n_own + 1, full + e * n_full + 1);
    }
    pool_release(&scratch);
    *weights = full;
    return done;
}
