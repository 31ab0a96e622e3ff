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

bool check_interpolates(const Check *self, int model) {
    return 2 * self->fits[model].gamma > (double)self->job->dataset.train->n_rows;
}

static int likelier(const Check *self, int best, int model) {
    return best < 0 || self->fits[model].log_evidence > self->fits[best].log_evidence ? model
                                                                                      : best;
}

void check_find_references(Check *self) {
    const Grid *grid = &self->job->grid;
    self->linear = self->smoother = -1;
    for (int m = 0; m < grid->n_models; m++) {
        if (is_linear(&grid->models[m]))
            self->linear = likelier(self, self->linear, m);
        if (!check_interpolates(self, m))
            self->smoother = likelier(self, self->smoother, m);
    }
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

/* The rows of a group err together, so z counts groups. They are pooled into a fixed number of
 * clusters, which are still independent. */
enum { N_CLUSTERS = 4096 };

typedef struct {
    double n_rows, excess; /* of the first model's squared errors over the other's */
} Cluster;

static double z_of(const Cluster *clusters, double n_rows, double excess) {
    double count = 0, squares = 0;
    for (const Cluster *each = clusters; each < clusters + N_CLUSTERS; each++) {
        count += each->n_rows > 0;
        squares += square(each->excess - excess * each->n_rows / n_rows);
    }
    return excess * sqrt((count - 1) / (count * squares));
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
    const RowSet sample = held_out_sample(self->job);
    const int32_t *groups = self->job->dataset.groups;
    Cluster clusters[N_CLUSTERS] = {{0}};
    double n = 0, own_sum = 0, other_sum = 0;
    for (int64_t i = 0; i < n_rows; i++) {
        if (isnan(own[i] + other[i]) || (!baseline.is_inside[i] && 2 * n_inside >= (double)n_rows))
            continue;
        const double weight = baseline.weights[i] / self->job->dataset.mean_weight;
        const double a = weight * (square(own[i] / unit) + square(ROUNDING));
        const double b = weight * (square(other[i] / unit) + square(ROUNDING));
        n++;
        own_sum += a;
        other_sum += b;
        Cluster *cluster = &clusters[(groups ? groups[row_set_row(&sample, i)] : i) % N_CLUSTERS];
        cluster->n_rows++;
        cluster->excess += a - b;
    }
    return (Comparison){sqrt(own_sum / other_sum), z_of(clusters, n, own_sum - other_sum)};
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
     * among G groups, one idle input of theirs costs about 1/G of the squared error. That does not
     * excuse a model that interpolates. */
    const Dataset *dataset = &self->job->dataset;
    const bool has_levels = dataset_group_input(dataset) >= 0 && !check_interpolates(self, model);
    const double margin = CHECK_MARGIN + (has_levels ? 2 / (double)dataset->n_groups : 0);
    for (int rival = THE_CONSTANT; rival < self->job->grid.n_models; rival++) {
        const double *other = residuals_of(self, rival);
        if (!other || rival == model)
            continue;
        const Comparison found = compare(self, own, other);
        const bool is_reference = rival == THE_CONSTANT || rival == self->linear ||
                                  self->job->grid.models[model].type->local ||
                                  (rival == self->smoother && check_interpolates(self, model));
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
