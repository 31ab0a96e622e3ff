#include "model/dual/process.h"

#include <stdlib.h>

#include "api/fitted_rows.h"

struct marlik_process {
    Process process;
    ThetaOptimum tuned;
    double origins[MAX_COVARIANCE_THETA], ranges[MAX_COVARIANCE_THETA];
    Points block; /* of new rows */
    Pool pool;
};

void marlik_process_free(marlik_process *process) {
    if (process)
        pool_release(&process->pool);
    free(process);
}

/* Labels, and an input that does not vary, are only shifted. */
static void find_ranges(const marlik_covariance *given, const marlik_rows *rows,
                        marlik_process *self) {
    for (int d = 0; d < given->n_inputs; d++) {
        double least = INFINITY, most = -INFINITY;
        for (int64_t i = 0; i < rows->count; i++) {
            if (row_weight(rows, i) > 0) {
                least = fmin(least, rows->phi[d * rows_ld(rows) + i]);
                most = fmax(most, rows->phi[d * rows_ld(rows) + i]);
            }
        }
        const bool category = given->is_category && given->is_category[d];
        self->origins[d] = category ? 0 : least;
        self->ranges[d] = category || least == most ? 1 : most - least;
    }
}

static void map_rows(const marlik_process *self, const marlik_rows *rows, Span span,
                     Points *points) {
    points->n = (int)span.count;
    for (int d = 0; d < points->n_inputs; d++)
        for (int i = 0; i < points->n; i++)
            points_column(points, d)[i] =
                (rows->phi[d * rows_ld(rows) + span.first + i] - self->origins[d]) /
                self->ranges[d];
}

static marlik_status tune(const marlik_covariance *given, CovarianceSpec spec,
                          const marlik_rows *rows, const marlik_prior *prior,
                          marlik_process *self) {
    find_ranges(given, rows, self);
    if (given->period > 0)
        spec.period /= self->ranges[spec.season_input];
    Covariance covariance;
    PASS(covariance_init(&covariance, &spec));
    const int n = (int)rows->count;
    ProcessRows mapped = {points_new(&self->pool, n, spec.n_inputs), rows->t, rows->weights};
    self->process = process_new(&self->pool, n, spec.n_inputs, covariance.n_theta);
    self->block = points_new(&self->pool, BLOCK_ROWS, spec.n_inputs);
    PASS(pool_status(&self->pool));
    map_rows(self, rows, (Span){0, n}, &mapped.inputs);
    return process_tune(&self->process, &covariance, &mapped, prior, &(ThetaStart){0},
                        &self->tuned);
}

static marlik_status read_covariance(const marlik_covariance *given, CovarianceSpec *spec) {
    GIVEN(given);
    const double smoothness = given->smoothness;
    REQUIRE(given->n_inputs > 0, "covariance->n_inputs is %d", given->n_inputs);
    REQUIRE((unsigned)given->form <= MARLIK_OBLIQUE, "there is no form %d", given->form);
    REQUIRE(smoothness == 1.5 || smoothness == 2.5 || smoothness == INFINITY,
            "covariance->smoothness is %g", smoothness);
    REQUIRE(given->period == 0 || is_positive(given->period), "covariance->period is %g",
            given->period);
    REQUIRE(given->period == 0 || (unsigned)given->season_input < (unsigned)given->n_inputs,
            "covariance->season_input is %d", given->season_input);
    static const CovarianceForm forms[] = {FORM_RADIAL, FORM_PRODUCT, FORM_TWO_SCALE, FORM_OBLIQUE};
    *spec = (CovarianceSpec){.form = forms[given->form],
                             .smoothness = smoothness == 1.5   ? SMOOTHNESS_3_2
                                           : smoothness == 2.5 ? SMOOTHNESS_5_2
                                                               : SMOOTHNESS_INFINITE,
                             .n_inputs = given->n_inputs,
                             .is_category = given->is_category,
                             .season_input = given->season_input,
                             .period = given->period};
    return covariance_theta_count(spec) <= MAX_COVARIANCE_THETA ? MARLIK_OK : MARLIK_TOO_LARGE;
}

marlik_status marlik_process_create(const marlik_covariance *covariance, const marlik_rows *rows,
                                    const marlik_prior *prior, marlik_process **process) {
    GIVEN(process);
    *process = NULL;
    CovarianceSpec spec;
    PASS(read_covariance(covariance, &spec));
    PASS(check_prior(prior, true));
    PASS(check_rows(rows, spec.n_inputs, true));
    PASS(check_enough_rows(rows_present(rows), prior));
    if (rows->count > MAX_PROCESS_ROWS)
        return MARLIK_TOO_LARGE;
    marlik_process *made = calloc(1, sizeof *made);
    const marlik_status status =
        made ? tune(covariance, spec, rows, prior, made) : MARLIK_NO_MEMORY;
    if (status == MARLIK_OK)
        *process = made;
    else
        marlik_process_free(made);
    return status;
}

marlik_process_result marlik_process_describe(const marlik_process *process) {
    if (!process)
        return (marlik_process_result){0};
    const Covariance *covariance = &process->process.covariance;
    return (marlik_process_result){process->tuned.evidence, covariance->n_theta, covariance->theta};
}

size_t marlik_process_theta_name(const marlik_process *process, int index,
                                 const char *const *input_names, char *name, size_t size) {
    if (size > 0)
        name[0] = '\0';
    if (!process || index < 0 || index >= process->process.covariance.n_theta)
        return 0;
    const int length =
        covariance_theta_name(&process->process.covariance, index, input_names, name, size);
    return (size_t)MAX(length, 0);
}

marlik_status marlik_process_predict(marlik_process *process, const marlik_rows *rows, double *mean,
                                     double *sd, double *sd_model) {
    GIVEN(process);
    PASS(check_rows(rows, process->block.n_inputs, false));
    double *variances = sd ? sd : sd_model, unwanted[BLOCK_ROWS];
    for (int64_t first = 0; first < rows->count; first += BLOCK_ROWS) {
        map_rows(process, rows, (Span){first, MIN(BLOCK_ROWS, rows->count - first)},
                 &process->block);
        process_predict(&process->process, &process->block, mean ? mean + first : unwanted,
                        variances ? variances + first : NULL);
    }
    spreads_of_variances(rows, process->tuned.evidence.beta, variances, sd, sd_model);
    return MARLIK_OK;
}
