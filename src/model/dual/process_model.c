#include "model/dual/process_model.h"

#include <string.h>

#include "base/status.h"
#include "infer/fitter.h"
#include "model/dual/process_posterior.h"
#include "model/dual/season.h"

#define PLAIN_LOSS 10.0 /* nats */

typedef struct {
    Process process;
    SeasonWork season;
    ProcessTable rows;
    Points new_inputs;
} ProcessWork;

static bool suits(const Model *model) {
    return model->spec.is_process && model->is_dual;
}

static void shape(Model *model) {
    model->n_columns = 0;
    model->n_theta = (int)MIN(process_count_theta(model), INT32_MAX);
    model->context_size = DOUBLES_IN(Hyperparameters) + model->n_theta;
    model->holds_theta = model->n_rows > TUNING_ROWS ||
                         model->n_rows >= (int64_t)ROWS_TO_HOLD_THETA * model->n_theta;
    model->needs_folds = !model->holds_theta;
}

Model process_on_rows(const Model *model, int64_t n_rows) {
    Model exact = *model;
    exact.n_rows = exact.n_basis = (int)n_rows;
    exact.is_dual = true;
    exact.type = &process_type;
    shape(&exact);
    return exact;
}

/* ---- Costs ---- */

Covariance process_outline(const Model *model) {
    Covariance covariance;
    /* The grid has refused a theta past the limit. */
    (void)process_covariance(model, model->spec.process.period != 0, &covariance);
    return covariance;
}

static double fit_seconds(const Model *model, const FitSettings *settings, double n_rows,
                          bool warm) {
    (void)settings;
    const Covariance covariance = process_outline(model);
    const bool seeks = !warm && model->spec.process.period == AUTO;
    const double share = warm && model->holds_theta ? 0.5 : 1;
    return share * process_tune_seconds(&covariance, (int)ceil(n_rows), warm) +
           (seeks ? season_seconds((int)n_rows) : 0);
}

static ModelSeconds seconds(const Model *model) {
    const Covariance covariance = process_outline(model);
    const double n = (double)model->n_rows;
    return (ModelSeconds){.mean = n * covariance_seconds(&covariance),
                          .variance = 4 * n * n / PEAK_RATE,
                          .draw = 1.5e-9 * N_WAVES,
                          .without = fit_seconds(model, NULL, n, true)};
}

static double replicate_seconds(const Model *model, double n_rows) {
    const ProcessSpec *process = &model->spec.process;
    const CovarianceSpec spec = {process->form, process->smoothness, .n_inputs = process->n_inputs};
    Covariance covariance;
    return covariance_init(&covariance, &spec) == MARLIK_OK
               ? process_tune_seconds(&covariance, (int)n_rows, true)
               : 0;
}

static void *work_new(Pool *pool, const Model *model) {
    const ProcessSpec *spec = &model->spec.process;
    const int n_rows = (int)model->n_rows;
    ProcessWork work = {
        process_new(pool, n_rows, spec->n_inputs, model->n_theta),
        season_work_new(pool, spec->period == AUTO ? n_rows : 0, spec->n_inputs),
        process_table_new(pool, model, n_rows),
        points_new(pool, MAX_READ_ROWS, spec->n_inputs),
    };
    if (spec->form == FORM_ISOTROPIC)
        work.process.squares = POOL_NEW(pool, double, (int64_t)n_rows *n_rows);
    return POOL_COPY(pool, work);
}

/* A posterior factors its rows once, so it touches one of a Process's two matrices. */
static ModelBytes bytes(const Model *model, const FitSettings *settings, Pool counter) {
    (void)settings;
    const int n_rows = (int)model->n_rows;
    const double fit = BYTES_OF(counter, work_new, model);
    const double sweep = fit - VALUE_BYTES * square(n_rows) +
                         BYTES_OF(counter, process_draws_new, n_rows, model->spec.process.n_inputs,
                                  MAX_SWEPT_DRAWS, true);
    return (ModelBytes){.fit = fit, .held_out = fit, .without = fit, .sweep = sweep};
}

/* ---- Fitting ---- */

static bool load(Fitted *self, const RowSet *set, Error *error) {
    ProcessTable *rows = &((ProcessWork *)self->work)->rows;
    TRY(process_table_read(rows, &self->model, set, error));
    self->n_present = rows->n_present;
    return true;
}

/* The fit to all rows looks for a season, and later fits keep the one that it found. */
static marlik_status find_period(Fitted *self, const ProcessRows *rows, double *period) {
    const ProcessSpec *spec = &self->model.spec.process;
    *period =
        self->context ? fitted_hyperparameters(self)->period : process_given_period(&self->model);
    if (self->context || spec->period != AUTO)
        return MARLIK_OK;
    return season_find(&((ProcessWork *)self->work)->season, rows,
                       (InputKinds){self->model.scales, spec->inputs}, spec->season_input, period);
}

static marlik_status fit(Fitted *self, const FitSettings *settings, const FitRequest *request) {
    ProcessWork *work = self->work;
    Hyperparameters *found = self->found;
    const ProcessRows rows = process_table_rows(&work->rows);
    const marlik_prior prior = fit_prior(settings, self->n_present);
    const ThetaStart start = fitted_theta_start(self, request);
    Covariance covariance;
    ThetaOptimum optimum;
    PASS(find_period(self, &rows, &found->period));
    PASS(process_covariance(&self->model, found->period, &covariance));
    PASS(process_tune(&work->process, &covariance, &rows, &prior, &start, &optimum));
    self->fit = optimum.evidence;
    found->laplace = optimum.laplace;
    found->n_theta = covariance.n_theta;
    memcpy(found->theta, optimum.theta, sizeof(double) * covariance.n_theta);
    return fitted_record(self, settings, request, NULL);
}

static bool held_out(Fitted *self, int n_rows, double *means, double *variances, Error *error) {
    (void)error;
    ProcessWork *work = self->work;
    const RowBlock *block = &self->stream.block;
    process_set_points(&self->model, block->x, block->capacity, n_rows, &work->new_inputs);
    process_predict(&work->process, &work->new_inputs, means, variances);
    return true;
}

static marlik_status leave_one_out(Fitted *self, double *residuals, double *variances) {
    dual_form_leave_one_out(((ProcessWork *)self->work)->process.model, residuals, variances);
    return MARLIK_OK;
}

/* ---- Without some inputs ---- */

/* `inputs` gets the list of those that are left. The season goes with its input. */
static ProcessSpec spec_without(const ProcessSpec *whole, const bool *omitted, int *inputs,
                                double *period) {
    ProcessSpec spec = *whole;
    spec.inputs = inputs;
    spec.n_inputs = spec.season_input = 0;
    for (int i = 0; i < whole->n_inputs; i++) {
        if (i == whole->season_input && omitted[process_column(whole, i)])
            *period = 0;
        else if (i == whole->season_input)
            spec.season_input = spec.n_inputs;
        if (!omitted[process_column(whole, i)])
            inputs[spec.n_inputs++] = process_column(whole, i);
    }
    spec.period = *period;
    return spec;
}

/* Each parameter that is left starts from its value in the whole model. */
static marlik_status inherit_theta(const Fitted *self, const Model *smaller,
                                   Hyperparameters *start) {
    Covariance whole, covariance;
    PASS(process_tuned_covariance(&self->model, fitted_hyperparameters(self), &whole));
    PASS(process_covariance(smaller, start->period, &covariance));
    start->n_theta = covariance.n_theta;
    covariance_inherit(&covariance, &whole);
    memcpy(start->theta, covariance.theta, sizeof(double) * covariance.n_theta);
    return MARLIK_OK;
}

static bool constant_evidence(const Fitted *self, const Model *model, const RowSet *set,
                              double *log_evidence, Error *error) {
    LOCAL_POOL pool = {0};
    ProcessTable table = process_table_new(&pool, model, (int)row_set_all(set).count);
    Factor factor = factor_new(&pool, factor_order(0));
    FactorMaker maker = factor_maker_new(&pool, factor.order);
    TRY(succeeded(pool_status(&pool), error) && process_table_read(&table, model, set, error));
    const RowTargets rows = {table.inputs.n, table.targets, table.weights};
    return succeeded(factor_of_rows(&maker, NULL, 0, 0, &rows, &factor), error) &&
           succeeded(factor_evidence(&self->settings, &factor, 0, log_evidence), error);
}

bool process_shrink(Pool *pool, const Fitted *self, const RowSet *rows, const bool *omitted,
                    SmallerProcess *smaller, Error *error) {
    int *inputs = POOL_NEW(pool, int, self->model.spec.process.n_inputs);
    double *context = POOL_NEW(pool, double, DOUBLES_IN(Hyperparameters) + MAX_COVARIANCE_THETA);
    TRY(succeeded(pool_status(pool), error));
    Hyperparameters *start = memcpy(context, self->context, sizeof *start);
    *smaller = (SmallerProcess){self->model, .found = start};
    Model *model = &smaller->model;
    model->spec.process = spec_without(&self->model.spec.process, omitted, inputs, &start->period);
    return model->spec.process.n_inputs == 0
               ? constant_evidence(self, model, rows, &smaller->log_evidence, error)
               : succeeded(inherit_theta(self, model, start), error);
}

/* As ModelType.without, but as an exact process on these rows. */
static bool process_without(Pool *pool, const Fitted *self, const RowSet *rows, const bool *omitted,
                            SmallerProcess *smaller, Error *error) {
    Model *model = &smaller->model;
    TRY(process_shrink(pool, self, rows, omitted, smaller, error));
    if (model->spec.process.n_inputs == 0)
        return true;
    *model = process_on_rows(model, row_set_all(rows).count);
    model->holds_theta = false;
    Fitted refit = fitted_open(model, &self->settings, rows, (double *)smaller->found);
    const bool done = fitted_fit_rows(&refit, rows, error);
    smaller->log_evidence = refit.fit.log_evidence;
    if (done)
        fitted_keep_last_fit(&refit, (double *)smaller->found);
    fitted_close(&refit);
    return done;
}

static bool evidence_on_sample(const Fitted *self, const RowSet *sample, double *log_evidence,
                               Error *error) {
    Model exact = process_on_rows(&self->model, row_set_all(sample).count);
    exact.holds_theta = false; /* so that it pays for theta */
    Fitted fitted = fitted_open(&exact, &self->settings, sample, self->context);
    const Hyperparameters *found = fitted_hyperparameters(self);
    const bool is_tuned_here =
        exact.n_rows == MIN(self->model.n_rows, TUNING_ROWS) && isfinite(found->lambda);
    if (is_tuned_here)
        fitted.settings.leeway = INFINITY;
    const bool done = fitted_fit_rows(&fitted, sample, error);
    *log_evidence = fitted.fit.log_evidence + (is_tuned_here ? found->laplace : 0);
    fitted_close(&fitted);
    return done;
}

bool process_try_without(Pool *pool, const Fitted *self, int64_t n_rows, const bool *omitted,
                         SmallerProcess *smaller, bool *is_settled, Error *error) {
    const RowSet sample = row_set_sample(self->train, n_rows);
    double with = 0;
    TRY(evidence_on_sample(self, &sample, &with, error) &&
        process_without(pool, self, &sample, omitted, smaller, error));
    const double loss = with - smaller->log_evidence;
    const double share = (double)row_set_all(&sample).count / (double)self->model.n_rows;
    smaller->log_evidence = self->fit.log_evidence - loss / share;
    *is_settled = loss > PLAIN_LOSS || share == 1;
    return true;
}

static bool without(Fitted *self, const FitRemains *remains, const bool *omitted,
                    double *log_evidence, Error *error) {
    (void)remains;
    LOCAL_POOL pool = {0};
    SmallerProcess smaller;
    bool is_settled = false;
    if (self->model.n_rows > TUNING_ROWS)
        TRY(process_try_without(&pool, self, GLANCE_ROWS, omitted, &smaller, &is_settled, error));
    TRY(is_settled || process_without(&pool, self, &self->train, omitted, &smaller, error));
    *log_evidence = smaller.log_evidence;
    return true;
}

/* The posterior is the rows, with their targets in their own units. */
static bool restore(Fitted *self, const FitRemains *remains, Error *error) {
    (void)remains;
    RowSet set = self->train;
    set.origin = 0;
    ProcessTable table = process_table_new(&self->pool, &self->model, (int)self->model.n_rows);
    TRY(succeeded(pool_status(&self->pool), error) &&
        process_table_read(&table, &self->model, &set, error));
    self->rows = process_table_rows(&table);
    return true;
}

const ModelType process_type = {
    .is_tuned = true,
    .searches = true,
    .keeps_rows = true,
    .levels_off = true,
    .max_theta = MAX_COVARIANCE_THETA,
    .max_rows = MAX_PROCESS_ROWS,
    .size_noun = "centres",
    .suits = suits,
    .shape = shape,
    .seconds = seconds,
    .fit_seconds = fit_seconds,
    .replicate_seconds = replicate_seconds,
    .bytes = bytes,
    .work_new = work_new,
    .load = load,
    .fit = fit,
    .held_out = held_out,
    .leave_one_out = leave_one_out,
    .without = without,
    .restore = restore,
    .posterior = &process_posterior,
};
