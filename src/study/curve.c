#include "study/curve.h"

#include "study/kept.h"

enum { MOST_IDLE = 2, MAX_SAMPLE_VALUES = 1 << 20 };
#define SLIGHT_REST 0.01 /* of the error so far, in squares */

/* ---- Effects ---- */

/* Every component is evaluated at the same points, which the first chooses. */
static bool choose_points(CurveStudy *self, const Job *job, const Effects *effects, Error *error) {
    const int n_inputs = job->dataset.n_inputs;
    const RowSet set = row_set_sample(job_rows(job, FULL_DATA),
                                      MIN(MAX(MAX_SAMPLE_VALUES / n_inputs, 256), MAX_SAMPLE_ROWS));
    const Span all = row_set_all(&set);
    const RowBlock rows = row_block_create(&self->pool, all.count, n_inputs);
    self->effects = POOL_NEW(&self->pool, Effects, MAX_COMPONENTS);
    TRY(succeeded(pool_status(&self->pool), error));
    FOR_PARTS (span, all, MAX_READ_ROWS) {
        RowBlock part = {all.count, rows.x + span.first, rows.t, rows.weights};
        TRY(row_set_read(&set, span, &part, error));
    }
    self->sample = (InputSample){(int)all.count, n_inputs, .x = rows.x};
    for (int k = 0; k < effects->count; k++)
        self->chosen.inputs[self->chosen.count++] = effects->inputs[k].column;
    return true;
}

static bool evaluate(CurveStudy *self, int index, const Job *job, const Results *results,
                     Error *error) {
    TRY(index > 0 || choose_points(self, job, &results->effects, error));
    self->effects[index] = results->effects;
    self->means[index] =
        POOL_NEW(&self->pool, double, (int64_t)(self->chosen.count + 2) * CURVE_SHARE_POINTS);
    TRY(succeeded(pool_status(&self->pool), error));
    if (results->effects.dependent)
        self->results.effects.dependent =
            pool_printf(&self->pool, "%s", results->effects.dependent);
    LOCAL_POOL pool = {0};
    Fitted fitted;
    Surface surface;
    const uint64_t seed = job->config.seed;
    const InputSample sample = input_sample_new(&pool, job_model(job, results->best_model),
                                                self->sample.n_rows, self->sample.x);
    const bool ok = restore_kept(job, results, results->best_model, true, &fitted, error) &&
                    succeeded(fitted_prepare(&fitted), error) &&
                    succeeded(surface_create(&pool, &fitted, &sample, seed, &surface), error) &&
                    succeeded(effects_means(&surface, &self->chosen, CURVE_SHARE_ROUNDS, seed,
                                            self->means[index]),
                              error);
    fitted_close(&fitted);
    return ok;
}

/* The whole curve's share is a weighted mean of its components', and so is its interval. */
static void widen(Estimate95 *whole, Estimate95 part, double weight) {
    if (isnan(whole->value + part.value))
        return;
    whole->lower = fmax(whole->lower - weight * (part.value - part.lower), 0);
    whole->upper = fmin(whole->upper + weight * (part.upper - part.value), 1);
}

static Effect sum_effect(const CurveStudy *self, int column, const CurveShares *shares) {
    Effect whole = {.column = column,
                    .main = {shares->main, shares->main, shares->main},
                    .total = {shares->total, shares->total, shares->total},
                    .set_evidence = NAN,
                    .stands_in_for = -1};
    for (int k = 0; k < self->results.components.count; k++)
        for (int i = 0; i < self->effects[k].count; i++) {
            const Effect *part = &self->effects[k].inputs[i];
            if (part->column != column)
                continue;
            whole.evidence += part->evidence;
            whole.in_set |= part->in_set;
            if (part->in_set) /* each component is one more chance for an idle input */
                whole.set_evidence = fmax(whole.set_evidence,
                                          part->set_evidence - log(self->results.components.count));
            widen(&whole.main, part->main, shares->weights[k]);
            widen(&whole.total, part->total, shares->weights[k]);
        }
    return whole;
}

/* The target whose variance owes the most to the input. A share alone would be greatest where the
 * curve hardly varies. A noisy target moves far by chance, so it is measured against its errors. */
static int most_affected(const CurveStudy *self, const CurveShares *shares, double mean_weight) {
    const Components *components = &self->results.components;
    int found = -1;
    double most = 0, typical = 0;
    for (int j = 0; j < components->n_targets; j++)
        typical += shares->variance_along[j] / components->n_targets;
    for (int j = 0; j < components->n_targets; j++) {
        double errors = components->rest[j] / mean_weight;
        for (int k = 0; k < components->count; k++)
            errors += self->errors[k] * square(components_loadings(components, k)[j]);
        const double size =
            shares->total_along[j] * shares->variance_along[j] / fmax(errors, typical);
        found = size > most ? j : found;
        most = fmax(most, size);
    }
    return found;
}

static Effect explain_input(const CurveStudy *self, int column, CurveShares *shares) {
    const Components *components = &self->results.components;
    int place = 0;
    while (self->chosen.inputs[place] != column)
        place++;
    for (int j = 0; j < components->n_targets; j++)
        shares->main_along[j] = shares->total_along[j] = NAN;
    if (!self->results.effects.dependent)
        curve_shares(components, self->means, place, shares);
    return sum_effect(self, column, shares);
}

/* The second pass puts the targets' shares in the order that the first has found. */
static bool explain(CurveStudy *self, const Dataset *whole, Error *error) {
    CurveResults *results = &self->results;
    Effects *effects = &results->effects;
    const int64_t n_targets = results->components.n_targets;
    effects->count = self->chosen.count;
    effects->set_loss = effects->centre = NAN;
    results->main = POOL_NEW(&self->pool, double, effects->count *n_targets);
    results->total = POOL_NEW(&self->pool, double, effects->count *n_targets);
    results->greatest_at = POOL_NEW(&self->pool, int, effects->count);
    double *variances = POOL_NEW(&self->pool, double, n_targets);
    TRY(succeeded(pool_status(&self->pool), error));
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < effects->count; i++) {
            const int column = pass == 0 ? self->chosen.inputs[i] : effects->inputs[i].column;
            CurveShares shares = {NAN, NAN, results->main + i * n_targets,
                                  results->total + i * n_targets, .variance_along = variances};
            effects->inputs[i] = explain_input(self, column, &shares);
            results->greatest_at[i] = most_affected(self, &shares, whole->mean_weight);
            effects->inputs[i].name = whole->inputs[column].name;
        }
        if (pass == 0)
            effects_sort(effects);
    }
    return true;
}

/* ---- The components ---- */

static bool has_signal(const Results *results) {
    const int best = results->best_model;
    const HeldOutFacts *held_out = &results->calibration.held_out;
    return effects_have_signal(results->fits[best].log_evidence - results->constant_log_evidence,
                               results->verdicts[best].beats_constant) &&
           (!results->calibrations[best] || held_out->rmse < held_out->baseline_rmse);
}

/* Whether it lies on under a tenth of the targets. If those are only noisy, later components may
 * still hold the signal of the rest. */
static bool is_narrow(const Components *components, int index) {
    double concentration = 0;
    for (int j = 0; j < components->n_targets; j++)
        concentration += square(square(components_loadings(components, index)[j]));
    return concentration * components->n_targets > 10;
}

/* Without held-out rows, the fitted noise stands for the error. */
static void add_errors(CurveStudy *self, int index, const Job *job, const Results *results) {
    const int best = results->best_model;
    const HeldOutFacts held_out = results->calibrations[best]
                                      ? results->calibration.held_out
                                      : (HeldOutFacts){.rmse = NAN, .baseline_rmse = NAN};
    self->results.score_rmse[index] = held_out.rmse;
    self->results.score_baseline_rmse[index] = held_out.baseline_rmse;
    self->errors[index] = isnan(held_out.rmse)
                              ? 1 / (results->fits[best].beta * job->dataset.mean_weight)
                              : square(held_out.rmse);
    const Components *taken = &self->results.components;
    for (int j = 0; !has_signal(results) && j < taken->n_targets; j++)
        taken->noise[j] += job->dataset.mean_weight * self->errors[index] *
                           square(components_loadings(taken, index)[j]);
    self->n_idle = has_signal(results) ? 0 : self->n_idle + !is_narrow(taken, index);
}

static void conclude(CurveStudy *self, double rest) {
    const Principal *principal = self->principal;
    CurveResults *results = &self->results;
    const int n_targets = results->components.n_targets;
    double squares = 0;
    for (int j = 0; j < n_targets; j++) {
        squares += principal->squares[j];
        results->components.noise[j] += results->components.rest[j];
    }
    double errors = rest, baseline_errors = rest;
    for (int k = 0; k < results->components.count; k++) {
        results->captured[k] = principal->components.squares[k] / squares;
        errors += square(results->score_rmse[k]);
        baseline_errors += square(results->score_baseline_rmse[k]);
    }
    results->rmse = sqrt(errors / n_targets);
    results->baseline_rmse = sqrt(baseline_errors / n_targets);
}

bool curve_study_accept(CurveStudy *self, const Dataset *whole, const Job *job,
                        const Results *results, Error *error) {
    const Components *all = &self->principal->components;
    Components *taken = &self->results.components;
    const int index = taken->count;
    if (index == 0) {
        *taken = *all;
        taken->rest = POOL_NEW(&self->pool, double, all->n_targets);
        taken->noise = POOL_NEW(&self->pool, double, all->n_targets);
        TRY(succeeded(pool_status(&self->pool), error));
    }
    taken->count = index + 1;
    self->lacks_effects |= results->effects.count == 0;
    TRY(self->lacks_effects || evaluate(self, index, job, results, error));
    add_errors(self, index, job, results);
    const double rest =
        principal_rest(self->principal, taken->count, taken->rest) / whole->mean_weight;
    double errors = 0;
    for (int k = 0; k < taken->count; k++)
        errors += self->errors[k];
    self->is_done =
        taken->count == all->count || self->n_idle == MOST_IDLE || rest < SLIGHT_REST * errors;
    if (!self->is_done)
        return true;
    conclude(self, rest);
    return self->lacks_effects || explain(self, whole, error);
}
