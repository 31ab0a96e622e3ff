/* A process on neighbours, which uses every row. Its context is its Hyperparameters, where
 * n_centres is the number of neighbours that a prediction takes. Later fits hold theta and lambda.
 */
#include "model/neighbours/neighbours.h"

#include <string.h>

#include "base/status.h"
#include "model/dual/process_model.h"
#include "model/dual/season.h"
#include "model/neighbours/local.h"
#include "model/neighbours/posterior.h"
#include "model/neighbours/tuning.h"

enum {
    SEASON_ROWS = 2000,
    PROBES = 128,         /* rows on which the number of neighbours is chosen */
    LATER_TERMS = 100000, /* a replicate or a fold estimates its evidence from about so many */
    FEWEST_SCORED = 2000,
    /* Twice as many neighbours would cut its error by a percent or two, at five times the cost. */
    MOST_IN_REPLICATE = 162,
};

#define ENOUGH 1.01 /* the error with fewer neighbours may be this many times the best */

typedef struct {
    NearProcess process;
    LocalFit local;
    Points block;
    double *term_work;
    uint8_t *counts;
    ProcessTable copy; /* of generated rows, which nothing holds */
    double share;      /* of the rows that are present */
} NeighbourWork;

NearProcess *neighbours_process(const Fitted *self) {
    return &((NeighbourWork *)self->work)->process;
}

static bool suits(const Model *model) {
    return model->spec.is_process && model->spec.process.neighbours != 0;
}

static void shape(Model *model) {
    process_type.shape(model);
    model->holds_theta = true;
    model->needs_folds = false;
}

static int count_functions(const Model *model, const double *context) {
    (void)model;
    return neighbours_in_use(context);
}

/* So that the time on them grows only slowly with the number of neighbours. */
static int64_t most_scored(const double *context) {
    const double ratio = (double)FEWEST_NEIGHBOURS / neighbours_in_use(context);
    return (int64_t)fmax(MAX_SAMPLE_ROWS * ratio * sqrt(ratio), FEWEST_SCORED);
}

/* ---- Costs ---- */

static double terms_seconds(const Covariance *covariance, double n_terms) {
    return n_terms * (tree_find_seconds(covariance->n_inputs, TERM_NEIGHBOURS) +
                      term_seconds(covariance, false));
}

static double fit_seconds(const Model *model, const FitSettings *settings, double n_rows,
                          bool warm) {
    (void)settings;
    const Covariance covariance = process_outline(model);
    return warm ? 10 * tree_plant_seconds(n_rows) +
                      terms_seconds(&covariance, fmin(n_rows, LATER_TERMS))
                : 0;
}

static double replicate_seconds(const Model *model, double n_rows) {
    const Covariance covariance = process_outline(model);
    return fit_seconds(model, NULL, n_rows, true) +
           fmin(n_rows, MAX_SAMPLE_ROWS) / 8 * local_seconds(&covariance, FEWEST_NEIGHBOURS);
}

static ModelSeconds seconds(const Model *model) {
    const Covariance covariance = process_outline(model);
    const double n = (double)model->n_rows;
    ModelSeconds cost = neighbours_sweep_seconds(model, &covariance);
    cost.find_context = term_tuner_seconds(&covariance, n, false) +
                        PROBES * local_seconds(&covariance, MIN(model->n_basis, 256));
    cost.open_columns = 2 * tree_plant_seconds(n);
    cost.term = terms_seconds(&covariance, 1);
    cost.without = term_tuner_seconds(&covariance, n, true) + n * cost.term / 2;
    return cost;
}

static void *work_new(Pool *pool, const Model *model) {
    const int n_rows = (int)model->n_rows, n_inputs = model->spec.process.n_inputs;
    const int most = MAX(model->n_basis, TERM_NEIGHBOURS);
    const NeighbourWork parts = {
        near_process_new(pool, n_rows, n_inputs, most),
        local_fit_new(pool, NULL, n_inputs, most),
        points_new(pool, MAX_READ_ROWS, n_inputs),
        terms_work_new(pool, n_inputs, model->n_theta),
        POOL_NEW(pool, uint8_t, n_rows),
        .copy = process_table_new(pool, model, model->is_generated ? n_rows : 0),
    };
    NeighbourWork *work = POOL_COPY(pool, parts);
    if (work)
        work->local.process = &work->process;
    return work;
}

static ModelBytes bytes(const Model *model, const FitSettings *settings, Pool counter) {
    (void)settings;
    const int n_inputs = model->spec.process.n_inputs;
    const double fit = BYTES_OF(counter, work_new, model);
    const double copy =
        BYTES_OF(counter, process_table_new, model, model->is_generated ? (int)model->n_rows : 0);
    const double tuning = fit + BYTES_OF(counter, term_tuner_new, n_inputs, model->n_theta) +
                          BYTES_OF(counter, season_work_new, SEASON_ROWS, n_inputs) +
                          BYTES_OF(counter, process_table_new, model, SEASON_ROWS);
    return (ModelBytes){.find_context = tuning,
                        .fit = fit,
                        .held_out = fit,
                        .without = tuning + fit,
                        .sweep = copy + neighbours_sweep_bytes(model, counter),
                        .save = copy};
}

/* ---- The rows ---- */

static bool load(Fitted *self, const RowSet *set, Error *error) {
    NeighbourWork *work = self->work;
    RowView view;
    if (!set->source->held) {
        TRY(process_table_read(&work->copy, &self->model, set, error));
        const ProcessRows rows = process_table_rows(&work->copy);
        view = process_view(&rows);
    } else {
        view = process_view_of_held(&self->model, set->source->held);
        view.origin = set->origin;
    }
    self->n_present = view.n_rows;
    if (row_set_has_counts(set)) {
        resampling_counts(&set->resampling, set->replicate, row_set_all(set), work->counts);
        view.counts = work->counts;
        for (int row = 0; row < view.n_rows; row++)
            self->n_present -= work->counts[row] == 0;
    }
    work->share = set->replicate > FULL_DATA ? (double)self->n_present / view.n_rows : 1;
    near_process_take_rows(&work->process, view);
    near_process_pool(&work->process);
    return true;
}

/* A replicate's counts have a mean of 1 / share over the rows that are present. */
static marlik_status hold_theta(Fitted *self) {
    NeighbourWork *work = self->work;
    const Hyperparameters *found = fitted_hyperparameters(self);
    work->process.emphasis = (int)found->emphasis;
    near_process_set_noise(&work->process, found->lambda / work->share,
                           self->settings.prior.intercept);
    return process_tuned_covariance(&self->model, found, &work->process.covariance);
}

/* ---- Tuning ---- */

static bool find_period(const Fitted *self, double *period, Error *error) {
    const ProcessSpec *spec = &self->model.spec.process;
    *period = process_given_period(&self->model);
    if (spec->period != AUTO)
        return true;
    LOCAL_POOL pool = {0};
    const RowSet sample = row_set_sample(self->train, SEASON_ROWS);
    ProcessTable table = process_table_new(&pool, &self->model, SEASON_ROWS);
    SeasonWork work = season_work_new(&pool, SEASON_ROWS, spec->n_inputs);
    TRY(succeeded(pool_status(&pool), error) &&
        process_table_read(&table, &self->model, &sample, error));
    const ProcessRows rows = process_table_rows(&table);
    const InputKinds kinds = {self->model.scales, spec->inputs};
    return succeeded(season_find(&work, &rows, kinds, spec->season_input, period), error);
}

marlik_status neighbours_tune(Fitted *self, bool held, Hyperparameters *found) {
    NearProcess *process = neighbours_process(self);
    ThetaStart start = {.held = held, .least_noise = self->settings.least_noise};
    PASS(process_covariance(&self->model, found->period, &process->covariance));
    if (found->n_theta > 0) {
        covariance_set(&process->covariance, start.theta = found->theta);
        start.lambda = found->lambda;
        process->emphasis = (int)found->emphasis;
    }
    LOCAL_POOL pool = {0};
    TermTuner *tuner = term_tuner_new(&pool, process->rows.n_inputs, self->model.n_theta);
    ThetaOptimum tuned;
    PASS(pool_status(&pool));
    PASS(term_tuner_run(tuner, process, &self->settings.prior, &start, &tuned));
    self->fit = tuned.evidence;
    found->lambda = tuned.evidence.alpha / tuned.evidence.beta;
    found->emphasis = process->emphasis;
    found->laplace = tuned.laplace;
    found->status = tuned.evidence.status;
    found->n_theta = process->covariance.n_theta;
    memcpy(found->theta, tuned.theta, sizeof(double) * process->covariance.n_theta);
    return MARLIK_OK;
}

/* The squared error that the process expects of itself at rows that are left out. It needs far
 * fewer rows than the errors that it makes. */
static double expected_error(Fitted *self, int count) {
    NeighbourWork *work = self->work;
    const RowSet probes = row_set_sample(self->train, PROBES);
    double sum = 0;
    for (int64_t i = 0; i < row_set_all(&probes).count; i++) {
        const int row = (int)row_set_row(&probes, i);
        sum += 1 + row_view_weight(&work->process.given, row) *
                       local_predict_row(&work->local, row, ANY_ROW, count).leverage;
    }
    return sum;
}

/* Doubles the neighbours for as long as that repays it. */
static int choose_count(Fitted *self) {
    if (self->model.spec.process.neighbours != AUTO)
        return self->model.n_basis;
    (void)near_process_plant(neighbours_process(self), ALL_KEYS);
    int count = FEWEST_NEIGHBOURS;
    for (double error = expected_error(self, count); count < MOST_NEIGHBOURS; count *= 2) {
        const double next = expected_error(self, 2 * count);
        if (!(error > square(ENOUGH) * next))
            break;
        error = next;
    }
    return count;
}

static bool find(const Model *model, const FitSettings *settings, const RowSet *rows,
                 double *context, Error *error) {
    Hyperparameters *found = (Hyperparameters *)context;
    Fitted self = fitted_open(model, settings, rows, NULL);
    found->n_theta = 0;
    const bool done = fitted_take_rows(&self, rows, error) &&
                      find_period(&self, &found->period, error) &&
                      succeeded(neighbours_tune(&self, false, found), error);
    if (done)
        found->n_centres = choose_count(&self);
    fitted_close(&self);
    return done;
}

/* ---- Fitting ---- */

static marlik_status sum_terms(Fitted *self, Span part, uint32_t stride, TermSums *sums) {
    NeighbourWork *work = self->work;
    PASS(hold_theta(self));
    terms_sum(&(TermWalk){&work->process, part, .stride = stride}, work->term_work, sums);
    return MARLIK_OK;
}

static marlik_status add_terms(Fitted *self, Span part, double *sums) {
    return sum_terms(self, part, 1, (TermSums *)sums);
}

static marlik_status fit_sums(Fitted *self, const FitSettings *settings, const FitRequest *request,
                              const double *values) {
    NearProcess *process = neighbours_process(self);
    const Hyperparameters *found = fitted_hyperparameters(self);
    const TermSums *sums = (const TermSums *)values;
    PASS(hold_theta(self));
    (void)near_process_plant(process, ALL_KEYS);
    const marlik_prior prior = fit_prior(settings, self->n_present);
    Totals totals = terms_totals(sums, prior.intercept);
    totals_limit_beta(&totals, settings->least_noise);
    TunerValue value = terms_value(sums, process);
    value.log_det += terms_intercept_log_det(sums, process);
    const double lambda = isinf(found->lambda) ? INFINITY : process->lambda;
    self->fit = tuner_evidence_at(&totals, &prior, lambda, value);
    self->fit.log_evidence += found->laplace;
    self->fit.status = (marlik_fit_status)found->status;
    return fitted_record(self, settings, request, NULL);
}

marlik_status neighbours_fit_terms(Fitted *self, const FitSettings *settings,
                                   const FitRequest *request, int64_t stride) {
    union {
        TermSums sums;
        double values[DOUBLES_IN(TermSums)];
    } each = {{0}};
    PASS(sum_terms(self, (Span){0, self->model.n_rows}, (uint32_t)stride, &each.sums));
    const double scale = (double)self->n_present / each.sums.n_rows;
    for (int i = 0; i < DOUBLES_IN(TermSums); i++)
        each.values[i] *= scale;
    return fit_sums(self, settings, request, each.values);
}

static marlik_status fit(Fitted *self, const FitSettings *settings, const FitRequest *request) {
    const int n_terms = neighbours_process(self)->rows.n_rows;
    return neighbours_fit_terms(self, settings, request,
                                divide_up(MIN(self->n_present, n_terms), LATER_TERMS));
}

/* A replicate keeps those of a point's neighbours that are present. */
static bool held_out(Fitted *self, int n_rows, double *means, double *variances, Error *error) {
    (void)error;
    NeighbourWork *work = self->work;
    const RowBlock *block = &self->stream.block;
    int count = (int)ceil(work->share * neighbours_in_use(self->context));
    if (work->share < 1 && self->model.spec.process.neighbours == AUTO)
        count = MIN(count, MOST_IN_REPLICATE);
    process_set_points(&self->model, block->x, block->capacity, n_rows, &work->block);
    for (int i = 0; i < n_rows; i++) {
        const Points point = points_view(&work->block, i, 1);
        const LocalPrediction at = local_predict(&work->local, &point, ANY_ROW, count);
        means[i] = at.mean;
        if (variances)
            variances[i] = at.leverage / self->fit.beta;
    }
    return true;
}

static marlik_status leave_out(Fitted *self, const RowSet *sample, Span part, double *residuals,
                               double *variances) {
    NeighbourWork *work = self->work;
    const RowView *view = &work->process.given;
    PASS(hold_theta(self));
    (void)near_process_plant(&work->process, ALL_KEYS);
    for (int64_t i = 0; i < part.count; i++) {
        const int row = (int)row_set_row(sample, part.first + i);
        const LocalPrediction at =
            local_predict_row(&work->local, row, ANY_ROW, neighbours_in_use(self->context));
        residuals[i] = row_view_target(view, row) - at.mean;
        variances[i] = at.leverage + 1 / row_view_weight(view, row);
    }
    return MARLIK_OK;
}

/* Rows that the job holds are used where they lie. */
static bool restore(Fitted *self, const FitRemains *remains, Error *error) {
    return self->train.source->held || process_type.restore(self, remains, error);
}

static const LocalType local = {DOUBLES_IN(TermSums), add_terms, fit_sums, leave_out, most_scored};

const ModelType neighbours_type = {
    .is_tuned = true,
    .keeps_rows = true,
    .levels_off = true,
    .max_theta = MAX_COVARIANCE_THETA,
    .max_rows = MAX_NEIGHBOUR_ROWS,
    .size_noun = "neighbours",
    .suits = suits,
    .shape = shape,
    .count_functions = count_functions,
    .seconds = seconds,
    .fit_seconds = fit_seconds,
    .replicate_seconds = replicate_seconds,
    .bytes = bytes,
    .find = find,
    .local = &local,
    .work_new = work_new,
    .load = load,
    .fit = fit,
    .held_out = held_out,
    .without = neighbours_without,
    .restore = restore,
    .posterior = &neighbours_posterior,
};
