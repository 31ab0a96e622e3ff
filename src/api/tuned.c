/* The caller's functions are the inputs of a linear model, which has their anatomy. */
#include <limits.h>
#include <stdlib.h>

#include "api/fitted_rows.h"
#include "model/primal/terms.h"
#include "model/types.h"

struct marlik_tuned {
    marlik_tuned_result result;
    TraitTable traits;
    Fitted fitted; /* only its posterior outlives the caller's rows */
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
    if (tuned) {
        fitted_close(&tuned->fitted);
        pool_release(&tuned->pool);
    }
    free(tuned);
}

static marlik_status make_model(Pool *pool, const TunedRequest *request, int64_t n_rows,
                                Model *model) {
    static const Shrinkage shrinkages[] = {SHRINKAGE_UNIFORM, SHRINKAGE_RELEVANCE,
                                           SHRINKAGE_SPARSE};
    const int n_basis = marlik_basis_size(request->basis), n_inputs = MAX(n_basis, 1);
    const marlik_part part = {n_basis > 0 ? MARLIK_LINEAR : MARLIK_POLYNOMIAL, n_basis,
                              .raw = true};
    *model = (Model){{.n_parts = 1, POOL_COPY(pool, part), shrinkages[request->shrinkage]},
                     n_basis,
                     basis_outline_of(request->basis),
                     n_rows,
                     n_inputs,
                     POOL_NEW(pool, marlik_scale, n_inputs),
                     .given_basis = request->basis,
                     .is_dual = !request->data};
    model_find_type(model);
    return model->n_theta > model->type->max_theta ? MARLIK_TOO_LARGE : pool_status(pool);
}

/* As in a job, a flat intercept is fitted without the target's origin. */
static bool fit_data(const TunedRequest *request, const Model *model, double *context,
                     Fitted *fitted, Error *error) {
    const marlik_data *data = request->data;
    const bool is_far = data->origin != 0 && request->prior->intercept == MARLIK_INTERCEPT_FLAT;
    const int64_t order = data->factor.order;
    const RowSet train = {.origin = is_far ? data->origin : 0};
    const double mean_weight = square(data->factor.r[0]) / (double)model->n_rows;
    const FitSettings settings = {*request->prior, .n_rows = model->n_rows, .raw = true,
                                  .least_noise = least_noise_of(train.origin, mean_weight)};
    LOCAL_POOL pool = {0};
    Factor factor = data->factor;
    if (is_far) {
        factor.r = pool_copy(&pool, data->factor.r, sizeof(double) * order * order);
        TRY(succeeded(pool_status(&pool), error));
        factor.r[(order - 1) * order] = data->centred_sum;
    }
    *fitted = fitted_open(model, &settings, &train, NULL);
    fitted_take_factor(fitted, &factor);
    TRY(fitted_fit(fitted, (FitRequest){0}, error));
    fitted_keep_last_fit(fitted, context);
    return fitted_restore(fitted, &(FitRemains){.factor = &factor}, error);
}

static bool fit_rows(const TunedRequest *request, const Model *model, double *context,
                     Fitted *fitted, Error *error) {
    LOCAL_POOL pool = {0};
    ArrayRows present = present_rows(&pool, request->rows, model->n_inputs);
    const RowSet train = row_set_of(&present.source);
    const FitSettings settings = {*request->prior, .n_rows = model->n_rows, .raw = true};
    TRY(succeeded(pool_status(&pool), error));
    *fitted = fitted_open(model, &settings, &train, NULL);
    return fitted_fit_whole(fitted, context, error);
}

static marlik_status describe(const marlik_basis *basis, marlik_tuned *self) {
    const Fitted *fitted = &self->fitted;
    const int n_basis = fitted->model.n_basis;
    const Hyperparameters *found =
        fitted->model.type->is_tuned ? fitted_hyperparameters(fitted) : &(Hyperparameters){0};
    const double *scales = model_column_scales(&fitted->model, fitted->context);
    double *variances = POOL_NEW(&self->pool, double, n_basis);
    self->result =
        (marlik_tuned_result){fitted->fit,         n_basis,
                              (int)found->n_theta, basis_full_weights(fitted, &self->pool),
                              variances,           found->n_theta > 0 ? found->theta : NULL};
    if (found->n_theta > 0)
        self->traits = traits_new(&self->pool, &fitted->model.outline);
    PASS(pool_status(&self->pool));
    if (found->n_theta > 0)
        traits_fill(&self->traits, basis, NULL);
    for (int j = 0; j < n_basis; j++)
        variances[j] = scales ? square(scales[j]) : 1;
    return MARLIK_OK;
}

static marlik_status fit(const TunedRequest *request, marlik_tuned *self) {
    const int64_t n_rows =
        request->data ? request->data->factor.n_rows : rows_present(request->rows);
    Model model;
    PASS(make_model(&self->pool, request, n_rows, &model));
    double *context = POOL_NEW(&self->pool, double, model.context_size);
    PASS(pool_status(&self->pool));
    Error error;
    if (!(request->data ? fit_data : fit_rows)(request, &model, context, &self->fitted, &error))
        return error.status;
    return describe(request->basis, self);
}

static marlik_status create(const TunedRequest *request, marlik_tuned **tuned) {
    REQUIRE((unsigned)request->shrinkage <= MARLIK_SPARSE, "there is no shrinkage %d",
            request->shrinkage);
    marlik_tuned *made = calloc(1, sizeof *made);
    const marlik_status status = made ? fit(request, made) : MARLIK_NO_MEMORY;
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
        PASS(basis_posterior_variances(basis_posterior_of(&tuned->fitted), rows->phi, rows->count,
                                       rows_ld(rows), variances));
    spreads_of_variances(rows, result->evidence.beta, variances, sd, sd_model);
    return MARLIK_OK;
}
