#include "study/check.h"

#include <float.h>

#define ROUNDING 1e-8 /* of the target's sd */

/* A model clearly beats the constant by this z, or with this share of its RMSE: where a few rows
 * hold most of the variance, z is small however good the model. */
#define CLEAR_Z 2.0
#define CLEAR_RATIO 0.7

static bool is_linear(const Model *model) {
    if (model->type->is_tuned || model->spec.n_parts != 1)
        return false;
    const marlik_part *part = model->spec.parts;
    return part->family == MARLIK_LINEAR ||
           (part->size == 1 &&
            (part->family == MARLIK_POLYNOMIAL || part->family == MARLIK_LEGENDRE));
}

int check_find_linear(const Grid *grid, const marlik_evidence *fits) {
    int best = -1;
    for (int m = 0; m < grid->n_models; m++)
        if (is_linear(&grid->models[m]) &&
            (best < 0 || fits[m].log_evidence > fits[best].log_evidence))
            best = m;
    return best;
}

typedef struct {
    double ratio, z; /* both rise as the first model does worse; NaN without rows */
} Comparison;

static const double *residuals_of(const Check *self, int model) {
    if (model == THE_CONSTANT)
        return baseline_view(self->job, self->baseline.values).residuals;
    double *values = self->errors[model].values;
    return values ? held_out_view(self->job, values).residuals : NULL;
}

static Comparison compare(const Check *self, const double *own, const double *other) {
    const Baseline baseline = baseline_view(self->job, self->baseline.values);
    const marlik_scale *target = &self->job->dataset.target.scale;
    const int64_t n_rows = held_out_rows(self->job);
    double n_inside = 0;
    for (int64_t i = 0; i < n_rows; i++)
        n_inside += baseline.is_inside[i];
    /* In units of the target's sd, so that fourth powers stay in range. */
    const double unit = target->sd + DBL_EPSILON * fabs(target->mean) / ROUNDING + DBL_MIN;
    double n = 0, own_sum = 0, other_sum = 0, squares = 0;
    for (int64_t i = 0; i < n_rows; i++) {
        if (isnan(own[i] + other[i]) || (!baseline.is_inside[i] && 2 * n_inside >= (double)n_rows))
            continue;
        const double weight = baseline.weights[i] / self->job->dataset.mean_weight;
        const double a = weight * (square(own[i] / unit) + square(ROUNDING));
        const double b = weight * (square(other[i] / unit) + square(ROUNDING));
        n++;
        own_sum += a;
        other_sum += b;
        squares += square(a - b);
    }
    const double mean = (own_sum - other_sum) / n, variance = fmax(squares / n - square(mean), 0);
    return (Comparison){sqrt(own_sum / other_sum), mean * sqrt((n - 1) / variance)};
}

/* Under Gaussian noise, a gain of G nats on held-out rows comes with z = -sqrt(G / 2). */
static bool lead_is_unearned(const Check *self, int model, double z) {
    const double claimed = self->fits[model].log_evidence - self->constant_log_evidence;
    return self->job->grid.models[model].type->is_tuned &&
           claimed > 2 * square(fmin(z, 0)) + UNEARNED_NATS;
}
Verdict check_model(const Check *self, int model) {
    Verdict verdict = NO_VERDICT;
    const double *own = residuals_of(self, model);
    if (!own || !self->baseline.values)
        return verdict;
    /* A random intercept earns its evidence within the groups, which new groups cannot confirm. And
     * among G groups, one idle input of theirs costs about 1/G of the squared error. */
    const Dataset *dataset = &self->job->dataset;
    const bool has_levels = dataset_group_input(dataset) >= 0;
    const double margin = CHECK_MARGIN + (has_levels ? 2 / (double)dataset->n_groups : 0);
    for (int rival = THE_CONSTANT; rival < self->job->grid.n_models; rival++) {
        const double *other = residuals_of(self, rival);
        if (!other || rival == model)
            continue;
        const Comparison found = compare(self, own, other);
        const bool is_reference = rival == THE_CONSTANT || rival == self->linear;
        bool fails = found.ratio > margin && (is_reference || found.z > CHECK_Z);
        if (rival == THE_CONSTANT && !isnan(found.ratio)) {
            verdict.beats_constant = has_levels || found.z < -CLEAR_Z || found.ratio < CLEAR_RATIO;
            fails |= !verdict.beats_constant && lead_is_unearned(self, model, found.z);
        }
        if (fails && !(found.ratio <= verdict.ratio)) {
            verdict.ratio = found.ratio;
            verdict.rival = rival;
        }
    }
    return verdict;
}
