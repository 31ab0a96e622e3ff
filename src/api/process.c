#include <float.h>
#include <stdlib.h>

#include "api/fitted_rows.h"
#include "model/dual/process.h"
#include "model/types.h"

struct marlik_process {
    Fitted fitted;
    RowSource no_rows; /* stands for the caller's, once they are read */
    marlik_scale scales[];
};

void marlik_process_free(marlik_process *process) {
    if (process)
        fitted_close(&process->fitted);
    free(process);
}

/* An input that does not vary is only shifted. */
static marlik_scale scale_of(const marlik_covariance *given, const marlik_rows *rows, int d) {
    marlik_scale scale = {INFINITY, -INFINITY,
                          .n_levels = given->is_category && given->is_category[d]};
    for (int64_t i = 0; i < rows->count; i++)
        if (row_weight(rows, i) > 0) {
            scale.min = fmin(scale.min, rows->phi[d * rows_ld(rows) + i]);
            scale.max = fmax(scale.max, rows->phi[d * rows_ld(rows) + i]);
        }
    if (scale.min == scale.max)
        scale.max += fmax(1, DBL_EPSILON * fabs(scale.max));
    return scale;
}

static marlik_status tune(const marlik_covariance *given, const ProcessSpec *spec,
                          const marlik_rows *rows, const marlik_prior *prior,
                          marlik_process *self) {
    LOCAL_POOL pool = {0};
    ArrayRows present = present_rows(&pool, rows, spec->n_inputs);
    PASS(pool_status(&pool));
    for (int d = 0; d < spec->n_inputs; d++)
        self->scales[d] = scale_of(given, rows, d);
    const int n = (int)present.source.n_rows;
    Model model = {{true, .process = *spec}, n, .n_rows = n, spec->n_inputs, self->scales};
    model_choose_type(&model);
    if (model.n_theta > model.type->max_theta)
        return MARLIK_TOO_LARGE;
    self->no_rows.n_inputs = spec->n_inputs;
    const RowSet train = row_set_of(&self->no_rows), set = row_set_of(&present.source);
    self->fitted = fitted_open(&model, &(FitSettings){*prior, .n_rows = n}, &train, NULL);
    Error error;
    return fitted_fit_rows(&self->fitted, &set, &error) ? MARLIK_OK : error.status;
}

static marlik_status read_covariance(const marlik_covariance *given, ProcessSpec *spec) {
    GIVEN(given);
    const double smoothness = given->smoothness;
    REQUIRE(given->n_inputs > 0, "covariance->n_inputs is %d", given->n_inputs);
    REQUIRE((unsigned)given->form <= MARLIK_ROUGH, "there is no form %d", given->form);
    REQUIRE(smoothness == 1.5 || smoothness == 2.5 || smoothness == INFINITY,
            "covariance->smoothness is %g", smoothness);
    REQUIRE(given->period == 0 || is_positive(given->period), "covariance->period is %g",
            given->period);
    REQUIRE(given->period == 0 || (unsigned)given->season_input < (unsigned)given->n_inputs,
            "covariance->season_input is %d", given->season_input);
    static const CovarianceForm forms[] = {FORM_RADIAL,  FORM_PRODUCT,   FORM_TWO_SCALE,
                                           FORM_OBLIQUE, FORM_ISOTROPIC, FORM_ROUGH};
    *spec = (ProcessSpec){.form = forms[given->form],
                          .smoothness = smoothness == 1.5   ? SMOOTHNESS_3_2
                                        : smoothness == 2.5 ? SMOOTHNESS_5_2
                                                            : SMOOTHNESS_INFINITE,
                          .n_inputs = given->n_inputs,
                          .season_input = given->season_input,
                          .period = given->period};
    return MARLIK_OK;
}

marlik_status marlik_process_create(const marlik_covariance *covariance, const marlik_rows *rows,
                                    const marlik_prior *prior, marlik_process **process) {
    GIVEN(process);
    *process = NULL;
    ProcessSpec spec;
    PASS(read_covariance(covariance, &spec));
    PASS(check_prior(prior, true));
    PASS(check_rows(rows, spec.n_inputs, true));
    PASS(check_enough_rows(rows_present(rows), prior));
    if (rows->count > MAX_PROCESS_ROWS)
        return MARLIK_TOO_LARGE;
    marlik_process *made = calloc(1, sizeof *made + spec.n_inputs * sizeof *made->scales);
    const marlik_status status =
        made ? tune(covariance, &spec, rows, prior, made) : MARLIK_NO_MEMORY;
    if (status == MARLIK_OK)
        *process = made;
    else
        marlik_process_free(made);
    return status;
}

marlik_process_result marlik_process_describe(const marlik_process *process) {
    if (!process)
        return (marlik_process_result){0};
    const Hyperparameters *found = process->fitted.found;
    return (marlik_process_result){process->fitted.fit, (int)found->n_theta, found->theta};
}

size_t marlik_process_theta_name(const marlik_process *process, int index,
                                 const char *const *input_names, char *name, size_t size) {
    Covariance covariance;
    if (size > 0)
        name[0] = '\0';
    if (!process || index < 0 || index >= process->fitted.found->n_theta ||
        process_tuned_covariance(&process->fitted.model, process->fitted.found, &covariance) !=
            MARLIK_OK)
        return 0;
    const int length = covariance_theta_name(&covariance, index, input_names, name, size);
    return (size_t)MAX(length, 0);
}

marlik_status marlik_process_predict(marlik_process *process, const marlik_rows *rows, double *mean,
                                     double *sd, double *sd_model) {
    GIVEN(process);
    Fitted *fitted = &process->fitted;
    PASS(check_rows(rows, fitted->model.n_inputs, false));
    LOCAL_POOL pool = {0};
    double *means = mean ? mean : POOL_NEW(&pool, double, rows->count);
    double *variances = sd ? sd : sd_model;
    PASS(pool_status(&pool));
    ArrayRows given =
        array_rows(rows->count, fitted->model.n_inputs, rows->phi, rows_ld(rows), NULL, NULL);
    const RowSet set = row_set_of(&given.source);
    Error error;
    if (!fitted_predict_rows(fitted, &set, means, variances, &error))
        return error.status;
    spreads_of_variances(rows, fitted->fit.beta, variances, sd, sd_model);
    return MARLIK_OK;
}
