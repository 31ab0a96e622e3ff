#include "predict/effects/surface.h"

#include <cblas.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "predict/process_inputs.h"

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Weights on [1, psi, what lies outside the span] become weights on [1, phi], which spares each row
 * its projection. */
static void leave_span(const RowSpan *span, double *drawn, double *weights) {
    const int m = span->n_basis;
    const double *outside = drawn + 1 + span->rank;
    cblas_dgemv(CblasColMajor, CblasTrans, m, span->rank, -1, span->v, m, outside, 1, 1, drawn + 1,
                1);
    weights[0] = drawn[0];
    row_span_expand(span, drawn + 1, weights + 1);
    for (int j = 0; j < m; j++)
        weights[j + 1] += outside[j] * (span->scales ? span->scales[j] : 1);
}

marlik_status surface_create(Pool *pool, Fitted *fitted, int n_rows, const double *x, uint64_t seed,
                             Surface *self) {
    const int64_t n_inputs = fitted->n_inputs, width = fitted_width(fitted);
    const int64_t n_features = fitted->span.rank > 0 ? fitted->span.n_basis + 1 : width;
    double *sorted = POOL_NEW(pool, double, n_rows *n_inputs),
           *drawn = POOL_NEW(pool, double, width);
    *self = (Surface){fitted,
                      {n_rows, fitted->n_inputs, x, sorted},
                      (int)n_features,
                      POOL_NEW(pool, double, n_features *SURFACE_FUNCTIONS),
                      POOL_NEW(pool, double, NEW_ROWS *n_inputs),
                      POOL_NEW(pool, double, NEW_ROWS *n_features)};
    PASS(pool_status(pool));
    memcpy(sorted, x, sizeof(double) * n_rows * n_inputs);
    for (int64_t input = 0; input < n_inputs; input++)
        qsort(sorted + input * n_rows, (size_t)n_rows, sizeof(double), ascending);
    for (int k = 0; k < SURFACE_FUNCTIONS; k++) {
        Random random = random_stream(seed, RANDOM_POSTERIOR, -1, (uint64_t)k);
        memset(drawn, 0, sizeof(double) * width);
        if (k == 0)
            memcpy(drawn, fitted->posterior.weights, sizeof(double) * fitted->posterior.n_weights);
        else
            fitted_draw(fitted, &random, drawn);
        if (fitted->span.rank > 0)
            leave_span(&fitted->span, drawn, self->weights + k * n_features);
        else
            memcpy(self->weights + k * n_features, drawn, sizeof(double) * width);
    }
    return fitted->model.spec.process.exact ? fitted_start_remainders(fitted, SURFACE_DRAWS, seed)
                                            : MARLIK_OK;
}

static void fill_features(Surface *self, int n_rows) {
    if (self->fitted->span.rank == 0) {
        fitted_features(self->fitted, self->x, n_rows, self->features);
        return;
    }
    for (int row = 0; row < n_rows; row++)
        self->features[row] = 1;
    marlik_basis_evaluate(self->fitted->basis, n_rows, self->x, NEW_ROWS, self->features + NEW_ROWS,
                          NEW_ROWS);
}

/* The draws of an exact process differ only in their remainders. */
void surface_evaluate(Surface *self, int n_rows, int n_functions, double *values) {
    const bool remainders = n_functions > 1 && self->fitted->model.spec.process.exact;
    fill_features(self, n_rows);
    if (n_functions == 1 || remainders)
        features_combine(self->features, n_rows, self->weights, self->n_features, 0, values);
    else
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n_rows, n_functions,
                    self->n_features, 1, self->features, NEW_ROWS, self->weights, self->n_features,
                    0, values, NEW_ROWS);
    if (!remainders)
        return;
    double leverages[NEW_ROWS];
    fitted_leverages(self->fitted, self->features, n_rows, leverages);
    fitted_remainders(self->fitted, values + NEW_ROWS);
    for (int k = 1; k < n_functions; k++)
        cblas_daxpy(n_rows, 1, values, 1, values + k * NEW_ROWS, 1);
}

static marlik_status screen_process(const Fitted *fitted, double *importance) {
    const ProcessSpec *spec = &fitted->model.spec.process;
    Covariance covariance;
    PASS(process_covariance(spec, fitted->scales, fitted->process.period, &covariance));
    covariance_set(&covariance, fitted->theta);
    for (int i = 0; i < covariance.n_theta; i++) {
        if (covariance.parameters[i].input < 0)
            continue;
        double *sum = &importance[process_column(spec, covariance.parameters[i].input)];
        *sum = fmax(*sum, 0) + covariance.values[i];
    }
    return MARLIK_OK;
}

/* For a basis, the sum over an input's terms of their variances on a block of the sample. */
marlik_status surface_screen(Surface *self, double *importance) {
    const Fitted *fitted = self->fitted;
    const int n = MIN(self->sample.n_rows, NEW_ROWS);
    for (int input = 0; input < fitted->n_inputs; input++) {
        importance[input] = -1;
        for (int row = 0; row < n; row++)
            self->x[input * NEW_ROWS + row] =
                sampled_input(self, (int)((int64_t)row * self->sample.n_rows / n), input);
    }
    if (model_is_process(&fitted->model))
        return screen_process(fitted, importance);
    fill_features(self, n);
    for (int64_t term = 0, feature = 1; term < fitted->model.n_basis; term++) {
        double variance = 0;
        if (feature < self->n_features && (!fitted->terms || fitted->terms[feature - 1] == term)) {
            const double *column = self->features + feature * NEW_ROWS;
            for (int row = 1; row < n; row++)
                variance += square(self->weights[feature] * (column[row] - column[row - 1]));
            feature++;
        }
        TermAnatomy anatomy;
        basis_term_anatomy(fitted->basis, (int)term, &anatomy);
        for (int k = 0; k < anatomy.n_inputs; k++)
            importance[anatomy.inputs[k]] = fmax(importance[anatomy.inputs[k]], 0) + variance;
    }
    return MARLIK_OK;
}
