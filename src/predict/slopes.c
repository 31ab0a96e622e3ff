#include "predict/slopes.h"

#include <float.h>

#include "base/status.h"
#include "basis/scale.h"
#include "predict/gaps.h"

/* Steps, as shares of an input's range. */
#define FINE_STEP 1e-5
#define COARSE_STEP 1e-3
#define ROUGH_STEP 1e-2 /* of a function that has no derivative */

/* A model's needs count from this probability on. */
#define NOTABLE 0.01

/* On the sd, so that an improbable polynomial cannot run away with it. */
#define MOST_TEMPERING 3

/* Pairs in one call. More would spend their time on covariances between pairs. */
enum { MAX_PAIRS = 32 };

struct Slopes {
    const FittedSet *set;
    JointPredictor *joint;
    bool *needed; /* [n_inputs] */
    double step;
    double rounding; /* the error in the variance of a difference that processes bring */
    bool is_local;   /* a call may hold the pairs of one row only */

    /* The pairs that wait: pair k is rows 2k and 2k + 1 of the block. */
    int n_pairs;
    double *x, weights[NEW_ROWS];
    int inputs[MAX_PAIRS];
    double *slopes[MAX_PAIRS], *sds[MAX_PAIRS]; /* where their answers go */
};

/* A process's covariance is what its rows leave of the prior's, and has the prior's rounding error.
 * So the less noise it has, the longer a step must be to show. */
static double step_of(const Fitted *fitted) {
    if (!fitted->model.spec.is_process)
        return FINE_STEP;
    if (fitted->model.spec.process.form == FORM_ROUGH)
        return ROUGH_STEP;
    const double signal_to_noise = sqrt(fitted->fit.beta / fitted->fit.alpha);
    return fmin(FINE_STEP * fmax(signal_to_noise / 3, 1), COARSE_STEP);
}

Slopes *slopes_new(Pool *pool, const FittedSet *set) {
    Slopes self = {set, joint_predictor_new(pool, set, 0), POOL_NEW(pool, bool, set->n_inputs),
                   FINE_STEP, .x = POOL_NEW(pool, double, (int64_t)set->n_inputs *NEW_ROWS)};
    if (pool->exhausted)
        return NULL;
    fitted_set_mark_inputs(set, self.needed);
    for (const Fitted *each = set->models; each < set->models + set->n_models; each++) {
        if (each->probability >= NOTABLE)
            self.step = fmax(self.step, step_of(each));
        if (each->model.spec.is_process)
            self.rounding += each->probability * 8 * DBL_EPSILON / each->fit.alpha;
        self.is_local |= each->probability > 0 && posterior_type(each)->is_local;
    }
    return POOL_COPY(pool, self);
}

static double own_mean(const FittedSet *set, const Prediction *modelled, double shift) {
    const MeanAndSpreads y = {modelled->mean + shift, modelled->sd, modelled->sd_model};
    return own_moments(&set->units, &set->calibration, y).mean;
}

/* g, over y +- reach, so that it falls smoothly to 0 past a bound. */
static double own_gain(const FittedSet *set, const Prediction *modelled, double reach) {
    const double up = (modelled->mean + reach) - modelled->mean; /* as it is rounded */
    return up > 0 ? (own_mean(set, modelled, up) - own_mean(set, modelled, -up)) / (2 * up) : 1;
}

/* Of g[1] y_2 - g[0] y_1, from the covariance of the pair at `c`, whose columns lie ld apart. */
static double variance_of_change(const double *c, int ld, const double g[2]) {
    return square(g[0]) * c[0] - 2 * g[0] * g[1] * c[1] + square(g[1]) * c[ld + 1];
}

static void finish_pair(const Slopes *self, const JointPrediction *joint, int pair) {
    const FittedSet *set = self->set;
    const int first = 2 * pair, input = self->inputs[pair], ld = joint->n_rows;
    const Prediction *low = &joint->rows[first], *high = low + 1;
    const double *x = self->x + (int64_t)input * NEW_ROWS + first, step = x[1] - x[0];
    const double slope = (own_mean(set, high, 0) - own_mean(set, low, 0)) / step;

    const double reach = fmax(low->sd_model, 1e-6 * fabs(low->mean));
    const double g[2] = {own_gain(set, low, reach), own_gain(set, high, reach)};
    const double *c = joint->covariance + first * (ld + 1), sum = c[0] + c[ld + 1];
    const double plain = fmax(variance_of_change(c, ld, g), g[0] * g[1] * self->rounding);
    const double tempered = variance_of_change(joint->tempered + first * (ld + 1), ld, g);
    const double change = fmin(fmax(tempered, plain), square(MOST_TEMPERING) * plain);
    const double calibrated = sum > 0 ? (square(low->sd_model) + square(high->sd_model)) / sum : 1;
    const double in_gap = g[0] * g[1] * gaps_slope_variance(set, input, (x[0] + x[1]) / 2);
    const double sd = sqrt(fmax(calibrated * change / square(step), in_gap));
    if (isfinite(slope) && isfinite(sd) && low->partial == high->partial) {
        *self->slopes[pair] = slope;
        *self->sds[pair] = sd;
    }
}

static marlik_status finish_pairs(Slopes *self) {
    if (self->n_pairs == 0)
        return MARLIK_OK;
    JointPrediction joint;
    PASS(joint_predictor_run(self->joint, self->x, self->weights, 2 * self->n_pairs, &joint));
    for (int pair = 0; pair < self->n_pairs; pair++)
        finish_pair(self, &joint, pair);
    self->n_pairs = 0;
    return MARLIK_OK;
}

/* Half a step to each side of ends[0], on the best model's scale of the input if it lies there. */
static void spread_ends(const Slopes *self, int input, double ends[2]) {
    const FittedSet *set = self->set;
    const double x = ends[0];
    marlik_scale axis = fitted_set_axis(set, input);
    if (isnan(scale_forward(&axis, x)))
        axis = (marlik_scale){.min = set->input_min[input], .max = set->input_max[input]};
    const double moved = scale_forward(&axis, x) + self->step * (axis.max - axis.min) / 2;
    const double half = fmax(scale_back(&axis, moved) - x, 64 * DBL_EPSILON * fabs(x));
    ends[0] = x - half;
    ends[1] = x + half;
    for (int m = 0; m < set->n_models && x > 0 && ends[0] <= 0; m++)
        if (scale_needs_positive(&set->models[m].model.scales[input]))
            ends[0] = x / 2;
}

static marlik_status add_pair(Slopes *self, const double *row, double weight, int input,
                              double *slope, double *sd) {
    const int pair = self->n_pairs++;
    double *points = self->x + 2 * pair;
    for (int64_t d = 0; d < self->set->n_inputs; d++)
        points[d * NEW_ROWS] = points[d * NEW_ROWS + 1] = row[d * NEW_ROWS];
    spread_ends(self, input, points + (int64_t)input * NEW_ROWS);
    self->weights[2 * pair] = self->weights[2 * pair + 1] = weight;
    self->inputs[pair] = input;
    self->slopes[pair] = slope;
    self->sds[pair] = sd;
    return self->n_pairs == MAX_PAIRS ? finish_pairs(self) : MARLIK_OK;
}

marlik_status slopes_run(Slopes *self, const double *x, const double *weights, int n_rows,
                         const Prediction *predictions, double *slopes, double *sds) {
    self->n_pairs = 0;
    for (int row = 0; row < n_rows; row++) {
        for (int input = 0; input < self->set->n_inputs; input++) {
            const int64_t at = (int64_t)input * NEW_ROWS + row;
            const bool has_slope =
                !isnan(predictions[row].mean) && fitted_set_levels(self->set, input) == 0;
            slopes[at] = sds[at] = has_slope && !self->needed[input] ? 0 : NAN;
            if (has_slope && self->needed[input])
                PASS(add_pair(self, x + row, weights ? weights[row] : 0, input, &slopes[at],
                              &sds[at]));
        }
        if (self->is_local)
            PASS(finish_pairs(self));
    }
    return finish_pairs(self);
}
