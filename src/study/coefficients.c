#include "study/coefficients.h"

#include "predict/choice.h"
#include "stage/restore.h"

/* Leaves no terms in *formula if the model's is of no use. */
static bool try_model(Pool *pool, const Job *job, const Results *results, int model,
                      const char *const *input_names, const Names *levels, Coefficients *formula,
                      Error *error) {
    Fitted fitted;
    bool done = restore_kept(job, results, model, true, &fitted, error);
    if (done) {
        const marlik_status status =
            coefficients_create(pool, &fitted, input_names, levels, READABLE_TERMS, formula);
        formula->n_terms *= status == MARLIK_OK;
        done = status == MARLIK_TOO_LARGE || succeeded(status, error);
    }
    fitted_close(&fitted);
    return done;
}

bool coefficients_of_job(Pool *pool, const Job *job, const Results *results,
                         const char *const *input_names, const Names *levels, Coefficients *formula,
                         Error *error) {
    const int n_models = job->grid.n_models;
    Model *models = POOL_NEW(pool, Model, n_models);
    double *evidence = POOL_NEW(pool, double, n_models);
    TRY(succeeded(pool_status(pool), error));
    int n_left = 0;
    for (int m = 0; m < n_models; m++) {
        models[m] = job->grid.models[m];
        models[m].n_basis = results->n_functions[m];
        const bool is_candidate = !results->passed_over[m] && model_has_formula(&models[m]) &&
                                  can_restore(job, m) && models[m].n_basis <= READABLE_TERMS;
        evidence[m] = is_candidate ? results->fits[m].log_evidence : -INFINITY;
        n_left += is_candidate;
    }
    *formula = (Coefficients){0};
    for (; n_left > 0 && formula->n_terms == 0; n_left--) {
        const int best = results->best_model;
        const int model =
            isfinite(evidence[best]) ? best : choose_best(models, n_models, evidence, 1);
        TRY(try_model(pool, job, results, model, input_names, levels, formula, error));
        formula->behind = results->fits[best].log_evidence - evidence[model];
        evidence[model] = -INFINITY;
    }
    return true;
}
