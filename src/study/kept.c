#include "study/kept.h"

#include <math.h>

Fitted fitted_of(const Job *job, const Results *results, int model) {
    const marlik_prior *prior = &job->config.prior;
    const int64_t n = job->dataset.train->n_rows - (prior->intercept == MARLIK_INTERCEPT_FLAT);
    Fitted fitted = {
        .model = job->grid.models[model],
        .n_inputs = job->dataset.n_inputs,
        .intercept = prior->intercept,
        .fit = results->fits[model],
        .probability = results->probability[model],
        .n = (double)n,
        .degrees_of_freedom = prior->beta > 0 ? INFINITY : (double)MAX(n, 1),
    };
    fitted.posterior = posterior_shape(fitted.model.n_basis, fitted.intercept, &fitted.fit);
    fitted.posterior.weights = results->weights[model];
    return fitted;
}
