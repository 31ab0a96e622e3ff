#include "predict/fitted.h"

#include <math.h>

StoredModel stored_model_of(const Job *job, const Results *results, int model) {
    const marlik_prior *prior = &job->config.prior;
    const int64_t n = job->dataset.train->n_rows - (prior->intercept == MARLIK_INTERCEPT_FLAT);
    StoredModel stored = {
        .model = job->grid.models[model],
        .intercept = prior->intercept,
        .fit = results->fits[model],
        .probability = results->probability[model],
        .n = (double)n,
        .degrees_of_freedom = prior->beta > 0 ? INFINITY : (double)MAX(n, 1),
        .mean_weight = job->dataset.mean_weight,
    };
    stored.posterior = posterior_shape(stored.model.n_basis, stored.intercept, &stored.fit);
    stored.posterior.weights = results->weights[model];
    return stored;
}

void stored_models_free(StoredModels *stored) {
    for (int m = 0; m < stored->n_models; m++)
        marlik_basis_free(stored->models[m].basis);
    pool_release(&stored->pool);
    *stored = (StoredModels){0};
}

int stored_models_width(const StoredModels *stored) {
    int most = 1;
    for (int m = 0; m < stored->n_models; m++)
        most = MAX(most, stored->models[m].posterior.n_weights);
    return most;
}

void stored_model_evaluate(const StoredModel *stored, const double *x, int n_rows, double *phi) {
    for (int row = 0; row < n_rows; row++)
        phi[row] = 1;
    marlik_basis_evaluate(stored->basis, n_rows, x, NEW_ROWS, phi + NEW_ROWS, NEW_ROWS);
}

int stored_model_obstacle(const StoredModel *stored, int n_inputs, const double *x, int row) {
    for (int input = 0; input < n_inputs; input++)
        if (stored->scales[input].log && x[input * NEW_ROWS + row] <= 0)
            return input;
    return -1;
}
