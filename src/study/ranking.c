#include "study/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "predict/choice.h"
#include "stage/effects/effects.h"
#include "stage/fit.h"
#include "stage/gaps.h"
#include "stage/held_out.h"
#include "stage/pass/ensemble.h"
#include "stage/pass/scores.h"
#include "study/baseline.h"

#define PLAUSIBLE_PROBABILITY 0.999
#define EFFECT_STAGES                                                                              \
    (STAGE_BIT(STAGE_EFFECTS) | STAGE_BIT(STAGE_OMIT) | STAGE_BIT(STAGE_SUFFICE) |                 \
     STAGE_BIT(STAGE_STAND_IN))

static LossTerms loss_terms_new(Pool *pool, int64_t count) {
    return (LossTerms){POOL_NEW(pool, double, count), POOL_NEW(pool, double, count),
                       POOL_NEW(pool, double, count), POOL_NEW(pool, double, count)};
}

bool ranking_create(Ranking *self, const Job *job, Error *error) {
    *self = (Ranking){.job = job};
    Pool *pool = &self->pool;
    Results *results = &self->results;
    const int64_t n_models = job->grid.n_models, n_replicates = job->config.replicates;
    const int64_t n_estimates = n_models * job->config.n_estimators;
    self->diagnoses = POOL_NEW(pool, Diagnosis, n_models);
    results->fits = POOL_NEW(pool, marlik_evidence, n_models);
    results->probability = POOL_NEW(pool, double, n_models);
    results->train_mse = POOL_NEW(pool, double, n_models);
    results->loo_mse = POOL_NEW(pool, double, n_models);
    results->log_likelihood = POOL_NEW(pool, double, n_models);
    results->occam_factor = POOL_NEW(pool, double, n_models);
    results->cv_mse = POOL_NEW(pool, double, n_models);
    results->verdicts = POOL_NEW(pool, Verdict, n_models);
    results->passed_over = POOL_NEW(pool, bool, n_models);
    results->calibrations = POOL_NEW(pool, const Calibration *, n_models);
    self->check = (Check){job, .errors = POOL_NEW(pool, Payload, n_models)};
    self->examined = POOL_NEW(pool, bool, n_models);
    self->order = POOL_NEW(pool, int, n_models);
    results->kept = POOL_NEW(pool, bool, n_models);
    results->weights = POOL_NEW(pool, double *, n_models);
    self->models = POOL_NEW(pool, Model, n_models);
    results->n_functions = POOL_NEW(pool, int, n_models);
    results->factors = POOL_NEW(pool, const double *, n_models);
    results->contexts = POOL_NEW(pool, const double *, n_models);
    results->curves = POOL_NEW(pool, EvidenceCurve, n_models);
    results->estimator_train_mse = POOL_NEW(pool, double, n_estimates);
    results->estimator_status = POOL_NEW(pool, marlik_fit_status, n_estimates);
    if (n_replicates > 0) {
        results->selection_frequency = POOL_NEW(pool, double, n_models);
        results->loss = loss_terms_new(pool, n_models);
        results->estimator_loss = loss_terms_new(pool, n_estimates);
        results->replicate_log_evidence = POOL_NEW(pool, double, n_models *n_replicates);
        results->replicate_alpha = POOL_NEW(pool, double, n_models *n_replicates);
        results->replicate_beta = POOL_NEW(pool, double, n_models *n_replicates);
    }
    if (n_replicates > 0 && job->dataset.generated)
        self->ensemble_weights = POOL_NEW(pool, double *, n_models);
    return succeeded(pool_status(pool), error);
}

void ranking_free(Ranking *self) {
    for (int model = 0; self->check.errors && model < self->job->grid.n_models; model++)
        payload_free(&self->check.errors[model]);
    payload_free(&self->check.baseline);
    pool_release(&self->pool);
}

static void set_loss(const Job *job, const EstimateSums *sums, const LossTerms *terms, int64_t at) {
    const int64_t n = job->config.replicates;
    const double noise = job->dataset.generated ? square(job->config.data.generate.noise) : 0;
    const double bias2 = sums->bias2 / sums->weight, variance = sums->variance / sums->weight;
    double scatter = 0; /* its square is a fourth power of the target, which may overflow */
    for (int64_t r = 0; r < n; r++)
        scatter = hypot(scatter, sums->influences[r] / sums->weight);
    /* The estimate of bias^2 is a difference, which chance can make negative. */
    terms->variance[at] = variance + fmin(bias2, 0);
    terms->bias2[at] = bias2 < 0 ? 0 : bias2;
    terms->expected_loss[at] = bias2 + variance + noise;
    terms->expected_loss_se[at] = n > 1 ? scatter * sqrt((double)n / (double)(n - 1)) : NAN;
}

static void set_no_loss(const LossTerms *terms, int64_t at) {
    terms->variance[at] = terms->bias2[at] = terms->expected_loss[at] =
        terms->expected_loss_se[at] = NAN;
}

static void worsen(marlik_fit_status *status, double other) {
    *status = MAX(*status, (marlik_fit_status)other);
}

static void keep_replicates(Ranking *self, int model, const double *log_evidence,
                            const double *alpha, const double *beta,
                            const double *estimator_status) {
    Results *results = &self->results;
    const int64_t n = self->job->config.replicates, n_estimators = self->job->config.n_estimators;
    memcpy(results->replicate_log_evidence + model * n, log_evidence, sizeof(double) * n);
    memcpy(results->replicate_alpha + model * n, alpha, sizeof(double) * n);
    memcpy(results->replicate_beta + model * n, beta, sizeof(double) * n);
    for (int e = 0; e + 1 < job_estimates(self->job, model); e++)
        worsen(&results->estimator_status[model * n_estimators + e], estimator_status[e]);
}

static bool collect_replicates(Ranking *self, int model, const ModelState *state, Error *error) {
    const Job *job = self->job;
    Results *results = &self->results;
    const Stage stage = scored_replicates(job, STAGE_HOLDOUT) > 0 ? STAGE_HOLDOUT : STAGE_SCORE;
    const ScoreSums sums = score_sums_view(job, stage, state->merged[stage].values);
    set_loss(job, estimate_sums(&sums, 0), &results->loss, model);
    for (int e = 0; e < job->config.n_estimators; e++) {
        const int64_t at = (int64_t)model * job->config.n_estimators + e;
        if (e + 1 < job_estimates(job, model))
            set_loss(job, estimate_sums(&sums, 1 + e), &results->estimator_loss, at);
        else
            set_no_loss(&results->estimator_loss, at);
    }
    if (!state->merged[STAGE_REFIT].values)
        return true;
    const Fit all = fit_view(job_fit_shape(job, model, job->config.replicates),
                             state->merged[STAGE_REFIT].values);
    keep_replicates(self, model, all.log_evidence, all.alpha, all.beta, all.status + 1);
    if (self->ensemble_weights)
        self->ensemble_weights[model] = ensemble_weights(&self->pool, job, model, &all);
    return succeeded(pool_status(&self->pool), error);
}

bool ranking_collect_fit(Ranking *self, const DesignState *design, int position, Error *error) {
    const int model = design->design->models[position];
    const Job *job = self->job;
    Results *results = &self->results;
    const Fit fit =
        fit_output_view(job, model, design->models[position].merged[STAGE_FIT].values).fit;
    results->factors[model] = design->factor.values;
    results->contexts[model] = design->context.values;
    Model *ranked = &self->models[model];
    *ranked = job->grid.models[model];
    if (ranked->type->count_functions)
        ranked->n_basis = ranked->type->count_functions(ranked, design->context.values);
    results->n_functions[model] = ranked->n_basis;
    results->fits[model] = fit_evidence(&fit);
    results->curves[model] = fit.details->curve;
    results->cv_mse[model] = NAN;
    results->verdicts[model] = NO_VERDICT;

    const int64_t n_values = (int64_t)fit.n_estimates * fit.n_values;
    results->weights[model] = POOL_NEW(&self->pool, double, n_values);
    TRY(succeeded(pool_status(&self->pool), error));
    memcpy(results->weights[model], fit.values, sizeof(double) * n_values);
    for (int64_t k = 0; job_origin(job) != 0 && k < fit.n_estimates; k++)
        results->weights[model][k * fit.n_values] += job_origin(job);
    return true;
}

bool ranking_collect_scores(Ranking *self, const DesignState *design, int position, Error *error) {
    const int model = design->design->models[position];
    const ModelState *state = &design->models[position];
    const Job *job = self->job;
    Results *results = &self->results;
    const FitOutput output = fit_output_view(job, model, state->merged[STAGE_FIT].values);
    const ScoreSums sums = score_sums_view(job, STAGE_SCORE, state->merged[STAGE_SCORE].values);
    const ResidualSums *residuals = output.residuals ? output.residuals : sums.residuals;
    const int64_t n_rows = job->dataset.train->n_rows;
    const double sum_weights = job->dataset.mean_weight * (double)n_rows;

    results->train_mse[model] = estimate_sums(&sums, 0)->train_error / sum_weights;
    results->loo_mse[model] = residuals->squared_error / sum_weights;
    if (!design_needs_folds(job, design->design))
        results->cv_mse[model] = results->loo_mse[model];
    const int64_t n = n_rows - (job->config.prior.intercept == MARLIK_INTERCEPT_FLAT);
    self->diagnoses[model] = residuals_diagnose(residuals, n, job->config.prior.beta == 0);
    for (int e = 0; e < job->config.n_estimators; e++) {
        const int64_t at = (int64_t)model * job->config.n_estimators + e;
        results->estimator_train_mse[at] = NAN;
        if (e + 1 >= output.fit.n_estimates)
            continue;
        results->estimator_train_mse[at] = estimate_sums(&sums, 1 + e)->train_error / sum_weights;
        worsen(&results->estimator_status[at], output.fit.status[1 + e]);
    }
    return job->config.replicates == 0 || collect_replicates(self, model, state, error);
}

int64_t digest_size(const Job *job, const Design *design) {
    int64_t size = design->n_models * (3 * job->config.replicates + job->config.n_estimators);
    for (int i = 0; i < design->n_models; i++)
        size += ensemble_weights_size(job, design->models[i]);
    return size;
}

bool ranking_make_digest(const Ranking *self, const Design *design, Payload *digest, Error *error) {
    const Results *results = &self->results;
    const int64_t n = self->job->config.replicates, n_estimators = self->job->config.n_estimators;
    TRY(payload_create(digest, digest_size(self->job, design), error));
    double *next = digest->values;
    for (int i = 0; i < design->n_models; i++) {
        const int model = design->models[i];
        next = append_values(next, results->replicate_log_evidence + model * n, n);
        next = append_values(next, results->replicate_alpha + model * n, n);
        next = append_values(next, results->replicate_beta + model * n, n);
        for (int e = 0; e < n_estimators; e++)
            *next++ = results->estimator_status[model * n_estimators + e];
        if (self->ensemble_weights)
            next = append_values(next, self->ensemble_weights[model],
                                 ensemble_weights_size(self->job, model));
    }
    return true;
}

bool ranking_read_digest(Ranking *self, const Design *design, const Payload *digest, Error *error) {
    const int64_t n = self->job->config.replicates;
    const double *next = digest->values;
    for (int i = 0; i < design->n_models; i++) {
        const int model = design->models[i];
        keep_replicates(self, model, next, next + n, next + 2 * n, next + 3 * n);
        next += 3 * n + self->job->config.n_estimators;
        if (!self->ensemble_weights)
            continue;
        const int64_t size = ensemble_weights_size(self->job, model);
        self->ensemble_weights[model] = POOL_NEW(&self->pool, double, size);
        TRY(succeeded(pool_status(&self->pool), error));
        append_values(self->ensemble_weights[model], next, size);
        next += size;
    }
    return true;
}

static void find_probabilities(const Grid *grid, const Model *models, Results *results) {
    for (int model = 0; model < grid->n_models; model++)
        results->probability[model] = results->fits[model].log_evidence;
    results->best_model = choose_with_probabilities(models, grid->n_models, results->probability);
}

static void find_selection_frequencies(const Job *job, const Model *models, Results *results) {
    const int64_t n = job->config.replicates;
    for (int64_t r = 0; r < n; r++)
        results->selection_frequency[choose_best(models, job->grid.n_models,
                                                 results->replicate_log_evidence + r, n)]++;
    for (int model = 0; n > 0 && model < job->grid.n_models; model++)
        results->selection_frequency[model] /= (double)n;
}

static int by_decreasing_probability(const void *left, const void *right, void *probability) {
    const int i = *(const int *)left, j = *(const int *)right;
    const double a = ((const double *)probability)[i], b = ((const double *)probability)[j];
    return a != b ? (a < b) - (a > b) : i - j;
}

/* The likeliest, until they hold PLAUSIBLE_PROBABILITY. */
static void keep_plausible(Ranking *self) {
    Results *results = &self->results;
    const int n_models = self->job->grid.n_models;
    int *order = self->order;
    for (int model = 0; model < n_models; model++) {
        order[model] = model;
        results->kept[model] = model == results->best_model;
    }
    qsort_r(order, (size_t)n_models, sizeof(int), by_decreasing_probability, results->probability);
    double held = 0;
    for (int i = 0; i < n_models && held < PLAUSIBLE_PROBABILITY; i++) {
        /* With no signal a process is a constant, for which the user's rows need not be stored. */
        results->kept[order[i]] |=
            !self->models[order[i]].type->keeps_rows || isfinite(results->fits[order[i]].alpha);
        held += results->probability[order[i]];
    }
}

/* If every model fails, the one that fails by least stays. */
static void judge_examined(Ranking *self) {
    Results *results = &self->results;
    const int n_models = self->job->grid.n_models;
    int n_left = 0, least_bad = 0;
    for (int model = 0; model < n_models; model++) {
        if (self->examined[model])
            results->verdicts[model] = check_model(&self->check, model);
        const double ratio = results->verdicts[model].ratio;
        results->passed_over[model] = self->job->config.check && !isnan(ratio);
        n_left += !results->passed_over[model];
        least_bad = ratio < results->verdicts[least_bad].ratio ? model : least_bad;
    }
    results->passed_over[least_bad] &= n_left > 0;
    for (int model = 0; model < n_models; model++)
        self->models[model].passed_over = results->passed_over[model];
}

/* A local model's evidence takes fewer neighbours than its predictions do, so only held-out rows
 * can compare it with the rest. This is the likeliest of those, or -1 if no model is local. */
static int rival_of_local(const Ranking *self) {
    const marlik_evidence *fits = self->results.fits;
    int rival = -1;
    bool any = false;
    for (int model = 0; model < self->job->grid.n_models; model++)
        if (self->models[model].type->local)
            any = true;
        else if (rival < 0 || fits[model].log_evidence > fits[rival].log_evidence)
            rival = model;
    return any ? rival : -1;
}

/* Without the check, only the winner is examined, so that the summary can say if it would fail. */
static bool ask_for_errors(Ranking *self, StageSet *asked) {
    const Results *results = &self->results;
    const int smoother =
        check_interpolates(&self->check, results->best_model) ? self->check.smoother : -1;
    const int rival = rival_of_local(self);
    bool any = false;
    for (int model = 0; model < self->job->grid.n_models; model++) {
        const bool is_rival =
            model == smoother || model == rival || self->models[model].type->local;
        const bool is_wanted = model == results->best_model || model == self->check.linear ||
                               (self->job->config.check && (results->kept[model] || is_rival));
        if (!is_wanted || self->examined[model])
            continue;
        asked[model] = HELD_OUT_STAGES;
        any = self->examined[model] = true;
    }
    return any;
}

bool ranking_begin(Ranking *self, const DesignState *designs, Error *error) {
    Results *results = &self->results;
    const DesignState *any = designs + self->job->plan.n_designs - 1;
    while (any > designs && !any->factor.values)
        any--;
    TRY(baseline_evidence(self->job, any->factor.values, factor_basis(any->design->order),
                          &results->constant_log_evidence, &self->sum_log_weights, error));
    self->check.fits = results->fits;
    check_find_references(&self->check);
    self->check.constant_log_evidence = results->constant_log_evidence;
    return true;
}

bool ranking_plan_pass(Ranking *self, StageSet *asked) {
    const Job *job = self->job;
    Results *results = &self->results;
    memset(asked, 0, sizeof *asked * job->grid.n_models);
    judge_examined(self);
    find_probabilities(&job->grid, self->models, results);
    keep_plausible(self);
    const bool is_checking = job_has_folds(job) && ask_for_errors(self, asked);
    const bool is_first = !self->has_asked, check = job->config.check;
    self->has_asked = true;
    if (is_first) /* without the check, the winner is known already */
        asked[results->best_model] |= STAGE_BIT(STAGE_BASELINE) | (check ? 0 : EFFECT_STAGES);
    if (is_checking || is_first)
        return false;
    for (int model = 0; model < job->grid.n_models; model++) {
        const Design *design = job_design(job, model);
        const bool is_described = model == results->best_model && !job->config.is_heat;
        const bool calibrates =
            design->stages[STAGE_CALIBRATE].n_tasks > 0 && (job->config.calibrate || is_described);
        const bool wants_errors = calibrates || design_needs_folds(job, design);
        results->kept[model] |= job->config.output.keep_models == KEEP_ALL;
        if (results->kept[model])
            asked[model] = (calibrates ? STAGE_BIT(STAGE_CALIBRATE) : 0) |
                           (wants_errors && !self->examined[model] ? HELD_OUT_STAGES : 0);
    }
    asked[results->best_model] |= check ? EFFECT_STAGES | STAGE_BIT(STAGE_GAPS) : 0;
    return true;
}

bool ranking_examine(Ranking *self, DesignState *state, Error *error) {
    const Job *job = self->job;
    Results *results = &self->results;
    const int model = state->model;
    const double sum_weights = job->dataset.mean_weight * (double)job->dataset.train->n_rows;
    const double *calibration = state->merged[STAGE_CALIBRATE].values;
    if (state->merged[STAGE_BASELINE].values)
        payload_move(&self->check.baseline, &state->merged[STAGE_BASELINE]);
    if (state->merged[STAGE_EFFECTS].values)
        results->effects = effects_collect(&self->pool, state);
    if (state->merged[STAGE_GAPS].values)
        results->swept = gaps_collect(state);
    if (calibration)
        results->calibrations[model] = pool_copy(&self->pool, calibration, sizeof(Calibration));
    if (calibration && model == results->best_model)
        memcpy(&results->calibration, calibration, sizeof(Calibration));
    if (state->errors->values && design_needs_folds(job, state->design))
        results->cv_mse[model] =
            *held_out_view(job, state->errors->values).squared_error / sum_weights;
    if (!self->examined[model])
        payload_free(state->errors);
    return succeeded(pool_status(&self->pool), error);
}

/* Every model gains the same, so this waits until they are ranked. */
static void restore_units(const Job *job, Results *results) {
    const double shift = job->dataset.transform_evidence;
    results->constant_log_evidence += shift;
    for (int64_t model = 0; model < job->grid.n_models; model++) {
        results->fits[model].log_evidence += shift;
        for (int i = 0; i < CURVE_POINTS; i++)
            results->curves[model].log_evidence[i] += shift;
    }
}

/* [3.70]: ln p(t | m) = sum of ln N(t_i | y_i, 1 / (beta c_i)), and the Occam factor is the rest.
 */
static void split_evidence(Ranking *self) {
    const Dataset *dataset = &self->job->dataset;
    const double n = (double)dataset->train->n_rows;
    Results *results = &self->results;
    for (int model = 0; model < self->job->grid.n_models; model++) {
        const marlik_evidence *fit = &results->fits[model];
        const double misfit = fit->beta * dataset->mean_weight * results->train_mse[model];
        results->log_likelihood[model] = n / 2 * (log(fit->beta / (2 * M_PI)) - misfit) +
                                         self->sum_log_weights / 2 + dataset->transform_evidence;
        results->occam_factor[model] = fit->log_evidence - results->log_likelihood[model];
    }
}

/* No input matters to a model that does not clearly beat a constant. */
static void empty_idle_set(Results *results) {
    const int best = results->best_model;
    if (effects_have_signal(results->fits[best].log_evidence - results->constant_log_evidence,
                            results->verdicts[best].beats_constant))
        return;
    for (int k = 0; k < results->effects.count; k++) {
        Effect *effect = &results->effects.inputs[k];
        effect->in_set = false;
        effect->set_evidence = NAN;
        effect->stands_in_for = -1;
    }
    results->effects.set_loss = NAN;
}

/* Where the noise is uneven, a residual is extreme only against the noise of its own row. */
static bool excuse_noisy_rows(const Job *job, Results *results, Error *error) {
    Diagnosis *diagnosis = &results->diagnosis;
    const RowSet set = job_rows(job, FULL_DATA);
    LOCAL_POOL pool = {0};
    RowBlock row = row_block_create(&pool, 1, job->dataset.n_inputs);
    TRY(succeeded(pool_status(&pool), error));
    int count = 0;
    for (int i = 0; i < diagnosis->n_outliers; i++) {
        const WorstRow each = diagnosis->outliers[i];
        TRY(row_set_read(&set, (Span){(int64_t)each.row, 1}, &row, error));
        const double scale = calibration_scale(&results->calibration, row.x, 1) *
                             calibration_tail_factor(&results->calibration);
        if (fabs(each.error) * sqrt(results->fits[results->best_model].beta * row.weights[0]) >
            MIN_OUTLIER_Z * scale)
            diagnosis->outliers[count++] = each;
    }
    diagnosis->n_outliers = count;
    return true;
}

bool ranking_finish(Ranking *self, Error *error) {
    Results *results = &self->results;
    const int best = results->best_model;
    find_selection_frequencies(self->job, self->models, results);
    if (!self->job->dataset.is_two_valued) /* the rarer of two values is no outlier */
        results->diagnosis = self->diagnoses[best];
    results->best_errors = self->check.errors[best].values;
    restore_units(self->job, results);
    split_evidence(self);
    empty_idle_set(results);
    TRY(results->calibration.n_inputs == 0 || excuse_noisy_rows(self->job, results, error));
    return !self->ensemble_weights ||
           ensemble_create(&self->pool, self->job, best, results->contexts[best],
                           self->ensemble_weights[best], &results->ensemble, error);
}
