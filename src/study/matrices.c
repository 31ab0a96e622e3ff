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
    const int n_basis = job->grid.models[self->model].n_basis;
    Pool pool = {0};
    Payload packed = {0};
    Factor factor = factor_new(&pool, factor_order(n_basis));
    bool done = succeeded(pool_status(&pool), error) &&
                factor_of_model(&self->designs[job->plan.design_of[self->model]], self->model,
                                &packed, error);
    if (done) {
        factor_unpack(&factor, packed.values);
        payload_free(&packed);
        const Problem problem = problem_of(&factor, n_basis, job->config.prior.intercept);
        done = succeeded(posterior_create(&self->pool, &problem, &self->results->fits[self->model],
                                          &self->posterior),
                         error);
    }
    pool_release(&pool);
    return done;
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
