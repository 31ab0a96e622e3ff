#include "study/matrices.h"

#include <string.h>

#include "stage/factor.h"
#include "stage/fit.h"

static bool unpack_root(Matrices *self, const Job *job, Error *error) {
    const FitOutput fit = fit_output_view(job, self->model, self->likeliest_fit.values);
    self->posterior = fit_output_posterior(&self->pool, job, &fit.fit, fit.root);
    return succeeded(pool_status(&self->pool), error);
}

static bool remake_root(Matrices *self, const Job *job, Error *error) {
    Fitted fitted = job_open(job, self->model, NULL);
    fitted.fit = self->results->fits[self->model];
    LOCAL_POOL pool = {0};
    Payload packed;
    Factor factor;
    TRY(factor_of_model(&self->designs[job->plan.design_of[self->model]], self->model, &packed,
                        error));
    const marlik_status status =
        factor_unpack_new(&pool, job_order(job, self->model), packed.values, &factor);
    payload_free(&packed);
    return succeeded(status, error) &&
           succeeded(fitted_column_posterior(&fitted, &self->pool, &factor, &self->posterior),
                     error);
}

static bool read_columns(MatrixSource *source, int model, PosteriorMatrix matrix, Span span,
                         double *columns, Error *error) {
    Matrices *self = (Matrices *)source;
    const Job *job = self->designs->job;
    const Posterior *posterior = &self->posterior;
    if (model != self->model) {
        pool_release(&self->pool);
        self->model = model;
        self->covariance = NULL;
        TRY(model == self->likeliest ? unpack_root(self, job, error)
                                     : remake_root(self, job, error));
    }
    const int64_t order = matrix == MATRIX_ROOT ? posterior->n_free : posterior->n_weights;
    if (matrix == MATRIX_COVARIANCE && !self->covariance) {
        self->covariance = POOL_NEW(&self->pool, double, order *order);
        TRY(succeeded(pool_status(&self->pool), error));
        posterior_covariance(posterior, self->covariance);
    }
    const double *whole = matrix == MATRIX_ROOT ? posterior->root : self->covariance;
    memcpy(columns, whole + span.first * order, sizeof(double) * span.count * order);
    return true;
}

Matrices matrices_new(const DesignState *designs, const Results *results) {
    return (Matrices){.source = {read_columns},
                      .designs = designs,
                      .results = results,
                      .likeliest = -1,
                      .model = -1};
}

void matrices_free(Matrices *self) {
    payload_free(&self->likeliest_fit);
    pool_release(&self->pool);
}

void matrices_offer(Matrices *self, int model, Payload *fit) {
    const marlik_evidence *fits = self->results->fits;
    if (self->likeliest >= 0 && fits[self->likeliest].log_evidence >= fits[model].log_evidence)
        return;
    const Payload displaced = self->likeliest_fit;
    self->likeliest = model;
    self->likeliest_fit = *fit;
    *fit = displaced;
}
