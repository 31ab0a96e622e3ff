#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "api/fitted_rows.h"
#include "infer/shrinkage/shrinkage.h"

struct marlik_tuned {
    marlik_tuned_result result;
    TraitTable traits;
    BasisPosterior posterior;
    Pool pool;
};

typedef struct {
    const marlik_basis *basis;
    marlik_shrinkage shrinkage;
    const marlik_prior *prior;
    const marlik_data *data; /* or else */
    const marlik_rows *rows;
} TunedRequest;

void marlik_tuned_free(marlik_tuned *tuned) {
    if (tuned)
        pool_release(&tuned->pool);
    free(tuned);
}

static marlik_status rotate(const TunedRequest *request, Pool *scratch, RotatedRows *rotated) {
    const int n_basis = marlik_basis_size(request->basis);
    const marlik_rows *rows = request->rows;
    if (request->data) {
        *rotated = rotated_from_factor(&request->data->factor, n_basis);
        return MARLIK_OK;
    }
    double *values = POOL_NEW(scratch, double, rows->count *factor_order(n_basis));
    PASS(pool_status(scratch));
    const RowTargets targets = {(int)rows->count, rows->t, rows->weights};
    *rotated = rotated_from_rows(rows->phi, rows_ld(rows), n_basis, &targets, values);
    return MARLIK_OK;
}

/* The plain evidence of the rows' features, which is that of the functions. */
static marlik_status maximise_in_span(const RotatedRows *rows, const marlik_prior *prior,
                                      Pool *scratch, marlik_evidence *evidence) {
    RowSpan span = row_span_new(scratch, rows->n_basis, rows->height);
    marlik_data features = {0};
    PASS(pool_status(scratch));
    PASS(factor_in_span(scratch, rows, &span, &features.factor));
    return marlik_evidence_maximise(&features, prior, evidence);
}

static marlik_status fit_uniform(const TunedRequest *request, const RotatedRows *rows,
                                 Pool *scratch, marlik_tuned *self) {
    marlik_tuned_result *result = &self->result;
    const int n_basis = result->n_basis;
    double *weights = POOL_NEW(&self->pool, double, n_basis + 1);
    double *variances = POOL_NEW(&self->pool, double, n_basis);
    PASS(pool_status(&self->pool));
    PASS(request->data ? marlik_evidence_maximise(request->data, request->prior, &result->evidence)
                       : maximise_in_span(rows, request->prior, scratch, &result->evidence));
    const ScaledPrior prior = {request->prior->intercept, NULL, result->evidence};
    PASS(basis_posterior_create(&self->pool, rows, &prior, &self->posterior));
    const Posterior *posterior = &self->posterior.posterior;
    memcpy(weights, posterior->weights, sizeof(double) * posterior->n_weights);
    if (self->posterior.span.rank > 0)
        row_span_expand(&self->posterior.span, posterior->weights + 1, weights + 1);
    for (int j = 0; j < n_basis; j++)
        variances[j] = 1;
    result->weights = weights;
    result->variances = variances;
    return MARLIK_OK;
}

static marlik_status keep(const ShrinkageFit *shrunk, const marlik_basis *basis,
                          marlik_tuned *self) {
    const int n_basis = self->result.n_basis;
    const BasisOutline outline = basis_outline_of(basis);
    double *weights = POOL_NEW(&self->pool, double, n_basis + 1);
    double *variances = POOL_NEW(&self->pool, double, n_basis);
    double *theta = POOL_NEW(&self->pool, double, shrunk->n_theta);
    if (shrunk->n_theta > 0)
        self->traits = traits_new(&self->pool, &outline);
    PASS(pool_status(&self->pool));
    if (shrunk->n_theta > 0) {
        traits_fill(&self->traits, basis, NULL);
        memcpy(theta, shrunk->warm.theta, sizeof(double) * shrunk->n_theta);
    }
    memcpy(weights, shrunk->weights, sizeof(double) * (n_basis + 1));
    for (int j = 0; j < n_basis; j++)
        variances[j] = square(shrunk->scales[j]);
    self->result = (marlik_tuned_result){shrunk->evidence, n_basis,   shrunk->n_theta,
                                         weights,          variances, theta};
    return MARLIK_OK;
}

static marlik_status fit_shrunk(const TunedRequest *request, const RotatedRows *rows, Pool *scratch,
                                marlik_tuned *self) {
    const ShrinkageShape shape = {basis_outline_of(request->basis), rows->n_rows, !rows->factor};
    ShrinkageSolver *solver = shrinkage_solver_new(
        scratch, request->shrinkage == MARLIK_SPARSE ? SHRINKAGE_SPARSE : SHRINKAGE_RELEVANCE,
        &shape);
    PASS(pool_status(scratch));
    PASS(shrinkage_set_basis(solver, request->basis));
    ShrinkageFit shrunk;
    PASS(shrinkage_fit(solver, rows, request->prior, &(ThetaStart){0}, &shrunk));
    PASS(shrinkage_posterior(solver, &self->pool, &self->posterior));
    return keep(&shrunk, request->basis, self);
}

static marlik_status fit(const TunedRequest *request, Pool *scratch, marlik_tuned *self) {
    RotatedRows rows;
    PASS(rotate(request, scratch, &rows));
    self->result.n_basis = rows.n_basis;
    return request->shrinkage == MARLIK_UNIFORM || rows.n_basis == 0
               ? fit_uniform(request, &rows, scratch, self)
               : fit_shrunk(request, &rows, scratch, self);
}

static marlik_status create(const TunedRequest *request, marlik_tuned **tuned) {
    REQUIRE((unsigned)request->shrinkage <= MARLIK_SPARSE, "there is no shrinkage %d",
            request->shrinkage);
    marlik_tuned *made = calloc(1, sizeof *made);
    if (!made)
        return MARLIK_NO_MEMORY;
    Pool scratch = {0};
    const marlik_status status = fit(request, &scratch, made);
    pool_release(&scratch);
    if (status == MARLIK_OK)
        *tuned = made;
    else
        marlik_tuned_free(made);
    return status;
}

marlik_status marlik_tuned_from_data(const marlik_basis *basis, marlik_shrinkage shrinkage,
                                     const marlik_data *data, const marlik_prior *prior,
                                     marlik_tuned **tuned) {
    GIVEN(tuned);
    *tuned = NULL;
    GIVEN(basis);
    GIVEN(data);
    PASS(check_prior(prior, true));
    PASS(check_enough_rows(data->factor.n_rows, prior));
    REQUIRE(data->factor.order == factor_order(marlik_basis_size(basis)),
            "data has %d functions, and the basis %d", factor_basis(data->factor.order),
            marlik_basis_size(basis));
    return create(&(TunedRequest){basis, shrinkage, prior, data, NULL}, tuned);
}

marlik_status marlik_tuned_from_rows(const marlik_basis *basis, marlik_shrinkage shrinkage,
                                     const marlik_rows *rows, const marlik_prior *prior,
                                     marlik_tuned **tuned) {
    GIVEN(tuned);
    *tuned = NULL;
    GIVEN(basis);
    const int n_basis = marlik_basis_size(basis);
    PASS(check_rows(rows, n_basis, true));
    PASS(check_prior(prior, true));
    const int64_t n_present = rows_present(rows);
    PASS(check_enough_rows(n_present, prior));
    if (n_basis >= n_present && rows->count <= INT_MAX)
        return create(&(TunedRequest){basis, shrinkage, prior, NULL, rows}, tuned);
    marlik_data *data = NULL;
    marlik_status status = marlik_data_create(n_basis, &data);
    if (status == MARLIK_OK)
        status = marlik_data_add_rows(data, rows);
    if (status == MARLIK_OK)
        status = marlik_tuned_from_data(basis, shrinkage, data, prior, tuned);
    marlik_data_free(data);
    return status;
}

marlik_tuned_result marlik_tuned_describe(const marlik_tuned *tuned) {
    return tuned ? tuned->result : (marlik_tuned_result){0};
}

size_t marlik_tuned_theta_name(const marlik_tuned *tuned, int index, const char *const *input_names,
                               char *name, size_t size) {
    if (size > 0)
        name[0] = '\0';
    if (!tuned || index < 0 || index >= tuned->result.n_theta)
        return 0;
    return traits_theta_name(&tuned->traits, index, input_names, name, size);
}

marlik_status marlik_tuned_predict(const marlik_tuned *tuned, const marlik_rows *rows, double *mean,
                                   double *sd, double *sd_model) {
    GIVEN(tuned);
    const marlik_tuned_result *result = &tuned->result;
    PASS(check_rows(rows, result->n_basis, false));
    if (mean)
        weighted_sums(result->weights, result->n_basis, rows->phi, rows->count, rows_ld(rows),
                      mean);
    double *variances = sd ? sd : sd_model;
    if (variances)
        PASS(basis_posterior_variances(&tuned->posterior, rows->phi, rows->count, rows_ld(rows),
                                       variances));
    spreads_of_variances(rows, result->evidence.beta, variances, sd, sd_model);
    return MARLIK_OK;
}
