/* A process on inducing points. Theta is tuned by the exact process on a fixed sample of the rows,
 * and the points are chosen from a larger one. It is then a plain model on their features. Its
 * context is its Hyperparameters, then the points (n_basis x the process's inputs). */
#include <string.h>

#include "base/status.h"
#include "infer/shrinkage/primal_form.h"
#include "model/dual/process_model.h"
#include "model/inducing/centres.h"
#include "model/inducing/inducing_posterior.h"
#include "model/inducing/without.h"
#include "model/primal/plain.h"

static Model tuning_model(const Model *model) {
    return process_on_rows(model, MIN(model->n_rows, TUNING_ROWS));
}

static int64_t points_offset(const Model *model) {
    return DOUBLES_IN(Hyperparameters) + model->n_theta;
}

/* The chosen points, copied from the context. Check the pool afterwards. */
static Points points_of(Pool *pool, const Model *model, const double *context) {
    const int n_inputs = model->spec.process.n_inputs;
    const Points stored = {(int)((const Hyperparameters *)context)->n_centres, n_inputs,
                           model->n_basis, .u = (double *)context + points_offset(model)};
    Points points = points_new(pool, stored.n, n_inputs);
    if (points.u)
        points_append(&points, &stored, NULL, stored.n);
    return points;
}

/* ---- Finding the columns ---- */

typedef struct {
    ProcessTable sample;
    Centres centres;
    CentreChoice choice;
} Choosing;

static Choosing choosing_new(Pool *pool, const Model *model) {
    const int n_inputs = model->spec.process.n_inputs;
    const int n_sampled = (int)MIN(model->n_rows, MAX_CENTRE_SAMPLE);
    return (Choosing){process_table_new(pool, model, n_sampled),
                      centres_new(pool, model->n_basis, n_inputs),
                      centre_choice_new(pool, n_sampled, model->n_basis, n_inputs)};
}

static bool choose_points(const Model *model, const RowSet *rows, double *context, Error *error) {
    Hyperparameters *found = (Hyperparameters *)context;
    const RowSet sample = row_set_sample(*rows, MAX_CENTRE_SAMPLE);
    LOCAL_POOL pool = {0};
    Choosing work = choosing_new(&pool, model);
    const Points *candidates = &work.sample.inputs, *chosen = &work.centres.points;
    Covariance covariance;
    TRY(succeeded(pool_status(&pool), error) &&
        succeeded(process_tuned_covariance(model, found, &covariance), error) &&
        process_table_read(&work.sample, model, &sample, error) &&
        succeeded(centres_choose(&work.centres, &covariance, candidates, &work.choice), error));
    found->n_centres = chosen->n;
    found->lack = centres_usual_lack(&work.centres, candidates, &work.choice);
    Points stored = {0, chosen->n_inputs, model->n_basis, .u = context + points_offset(model)};
    points_append(&stored, chosen, NULL, chosen->n);
    return true;
}

static bool find_columns(const Model *model, const FitSettings *settings, const RowSet *rows,
                         double *context, Error *error) {
    const Model exact = tuning_model(model);
    const RowSet sample = row_set_sample(*rows, TUNING_ROWS);
    Fitted tuned = fitted_open(&exact, settings, &sample, NULL);
    tuned.settings.leeway = USUAL_LEEWAY;
    const bool done = fitted_fit_rows(&tuned, &sample, error);
    if (done)
        fitted_keep_last_fit(&tuned, context);
    fitted_close(&tuned);
    return done && choose_points(model, rows, context, error);
}

/* ---- The columns ---- */

typedef struct {
    Centres centres;
    Points block;
} Features;

static Features *features_new(Pool *pool, const Model *model) {
    const int n_inputs = model->spec.process.n_inputs;
    const Features features = {centres_new(pool, model->n_basis, n_inputs),
                               points_new(pool, MAX_READ_ROWS, n_inputs)};
    return POOL_COPY(pool, features);
}

static bool open_columns(RowStream *stream, Error *error) {
    const Model *model = stream->model;
    Features *features = stream->own = features_new(&stream->pool, model);
    const Points points = points_of(&stream->pool, model, stream->context);
    Covariance covariance;
    return succeeded(pool_status(&stream->pool), error) &&
           succeeded(process_tuned_covariance(model, (const Hyperparameters *)stream->context,
                                              &covariance),
                     error) &&
           succeeded(centres_set(&features->centres, &covariance, &points), error);
}

/* The columns of points that were not needed are 0. */
static bool evaluate(RowStream *stream, const RowSet *set, Span rows, double *out, Error *error) {
    (void)set, (void)error;
    Features *features = stream->own;
    process_set_points(stream->model, stream->block.x, stream->block.capacity, (int)rows.count,
                       &features->block);
    centres_features(&features->centres, &features->block, out, stream->ld, NULL);
    for (int64_t j = features->centres.points.n; j < stream->model->n_columns; j++)
        memset(out + j * stream->ld, 0, sizeof(double) * rows.count);
    return true;
}

static const ColumnsType columns = {open_columns, .evaluate = evaluate};

/* ---- The type ---- */

static bool suits(const Model *model) {
    return model->spec.is_process;
}

static void shape(Model *model) {
    model->n_columns = model->n_basis;
    model->n_theta = tuning_model(model).n_theta;
    model->context_size =
        points_offset(model) + (int64_t)model->n_basis * model->spec.process.n_inputs;
    model->holds_theta = true;
}

static int count_functions(const Model *model, const double *context) {
    (void)model;
    return (int)((const Hyperparameters *)context)->n_centres;
}

static ModelSeconds seconds(const Model *model) {
    const Model exact = tuning_model(model);
    const Covariance covariance = process_outline(model);
    const double m = model->n_basis, order = factor_order(model->n_basis);
    return (ModelSeconds){
        .find_context = process_type.fit_seconds(&exact, NULL, (double)exact.n_rows, false) +
                        centres_choose_seconds(&covariance, model->n_basis),
        .open_columns = level_3_seconds(square(order) * (order / 3 + 200), order, 200),
        .columns = centres_features_seconds(&covariance, model->n_basis),
        .mean = m * covariance_seconds(&covariance) + m * m / PEAK_RATE,
        .without = process_type.seconds(&exact).without + inducing_without_seconds(model),
        .restore = stacking_seconds(order),
    };
}

static double fit_seconds(const Model *model, const FitSettings *settings, double n_rows,
                          bool warm) {
    return warm ? primal_form_seconds(model->n_columns, 0)
                : plain_fit_seconds(model, settings, n_rows, warm);
}

/* Only replicates need it, so the first of them fills it in. */
static void *work_new(Pool *pool, const Model *model) {
    (void)model;
    return POOL_NEW(pool, PrimalForm *, 1);
}

static ModelBytes bytes(const Model *model, const FitSettings *settings, Pool counter) {
    const Model exact = tuning_model(model);
    ModelBytes need = plain_bytes(model, settings, counter);
    const double tuning = process_type.bytes(&exact, settings, counter).fit;
    need.fit = fmax(need.fit, BYTES_OF(counter, primal_form_new, model->n_columns, 0));
    need.without = fmax(tuning, inducing_without_bytes(model, settings, counter));
    need.find_context = fmax(tuning, BYTES_OF(counter, choosing_new, model));
    need.columns = BYTES_OF(counter, features_new, model);
    return need;
}

/* The evidence on the features is at one theta, so it still has to pay for integrating that out. */
static marlik_status fit(Fitted *self, const FitSettings *settings, const FitRequest *request) {
    PASS(plain_fit(self, settings, request));
    self->fit.log_evidence += fitted_hyperparameters(self)->laplace;
    if (request->record)
        request->record->log_evidence[request->set] = self->fit.log_evidence;
    return MARLIK_OK;
}

/* Tuning lambda again would take a reduction, which costs several times all the rest. As on
 * neighbours, it grows with the counts, whose mean over the rows present is above 1. */
static marlik_status fit_replicate(Fitted *self, PrimalForm *form, const Factor *factor,
                                   Fit *record, int64_t set) {
    const FitSettings *settings = &self->settings;
    const marlik_prior prior = fit_prior(settings, factor->n_rows);
    const Problem problem = problem_of(factor, self->model.n_columns, prior.intercept);
    const double lambda = self->full_lambda * (double)settings->n_rows / (double)factor->n_rows;
    TunerObjective objective = primal_form_objective(form, &problem, NULL);
    TunerValue value = {objective.total, 0};
    double *weights = fit_weights(record, 0, set);
    if (isfinite(lambda)) {
        (void)objective.prepare(form, NULL);
        value = objective.value(form, lambda);
        memcpy(weights + problem.first, primal_form_mean(form), sizeof(double) * problem.cols);
    }
    problem_set_intercept(&problem, weights);
    totals_limit_beta(&objective.totals, settings->least_noise);
    marlik_evidence evidence = tuner_evidence_at(&objective.totals, &prior, lambda, value);
    evidence.log_evidence += fitted_hyperparameters(self)->laplace;
    return fit_record(settings, factor->n_rows, &evidence, record, set);
}

static marlik_status fit_replicates(Fitted *self, const Factor *factors, int count, Fit *record,
                                    int64_t first) {
    PrimalForm **form = self->work;
    if (!*form)
        *form = primal_form_new(&self->pool, self->model.n_columns, 0);
    PASS(pool_status(&self->pool));
    for (int i = 0; i < count; i++)
        PASS(fit_replicate(self, *form, &factors[i], record, first + i));
    return MARLIK_OK;
}

static bool without(Fitted *self, const FitRemains *remains, const bool *omitted,
                    double *log_evidence, Error *error) {
    LOCAL_POOL pool = {0};
    const Points points = points_of(&pool, &self->model, self->context);
    return succeeded(pool_status(&pool), error) &&
           inducing_without(self, &points, remains->factor, omitted, log_evidence, error);
}

static bool restore(Fitted *self, const FitRemains *remains, Error *error) {
    self->rows.inputs = points_of(&self->pool, &self->model, self->context);
    inducing_space_new(self);
    TRY(succeeded(pool_status(&self->pool), error));
    const RotatedRows rows = rotated_from_factor(remains->factor, self->rows.inputs.n);
    return succeeded(weight_space_solve(self, &rows), error);
}

const ModelType inducing_type = {
    .is_tuned = true,
    .keeps_rows = true,
    .levels_off = true,
    .approximates = true,
    .max_theta = MAX_COVARIANCE_THETA,
    .size_noun = "centres",
    .suits = suits,
    .shape = shape,
    .count_functions = count_functions,
    .seconds = seconds,
    .fit_seconds = fit_seconds,
    .replicate_seconds = plain_replicate_seconds,
    .bytes = bytes,
    .find = find_columns,
    .columns = &columns,
    .work_new = work_new,
    .fit = fit,
    .fit_replicates = fit_replicates,
    .held_out = plain_held_out,
    .without = without,
    .restore = restore,
    .posterior = &inducing_posterior,
};
