#include "predict/restraint.h"

#include <math.h>

#include "base/numbers.h"
#include "predict/unseen.h"

#define LIMIT_AT_EDGE 0.25
#define LIMIT_PER_RANGE 2
#define MOST_LIMITS 10

/* In the units of the scale. */
static double nearest_inside(const marlik_scale *scale, double value) {
    return scale->n_levels > 0 ? value : fmin(fmax(value, scale->min), scale->max);
}

static double distance_outside(const Fitted *fitted, const double *x) {
    double squares = 0;
    for (int64_t input = 0; input < fitted->n_inputs; input++) {
        const marlik_scale *scale = &fitted->scales[input];
        const double value = scale->log ? log(x[input * NEW_ROWS]) : x[input * NEW_ROWS];
        const double excess = fabs(value - nearest_inside(scale, value));
        squares += excess > 0 ? square(excess / (scale->max - scale->min)) : 0;
    }
    return sqrt(squares);
}

static void move_inside(const Fitted *fitted, const double *x, int n_rows, double *nearest) {
    for (int64_t input = 0; input < fitted->n_inputs; input++) {
        const marlik_scale *scale = &fitted->scales[input];
        for (int64_t at = input * NEW_ROWS; at < input * NEW_ROWS + n_rows; at++)
            nearest[at] =
                scale->log ? exp(nearest_inside(scale, log(x[at]))) : nearest_inside(scale, x[at]);
    }
}

bool restrain(const Fitted *fitted, double target_sd, const double *x, int n_rows, double *means,
              double *leverages, double *nearest, double *features) {
    const double beta = fitted->fit.beta;
    double limits[NEW_ROWS]; /* as leverages, beta u^2; 0 for a row that stays as it is */
    bool any = false;
    for (int row = 0; row < n_rows; row++) {
        const bool may_pass = leverages[row] > beta * square(target_sd * LIMIT_AT_EDGE);
        const double distance = may_pass ? distance_outside(fitted, x + row) : 0;
        const double limit =
            beta * square(target_sd * (LIMIT_AT_EDGE + LIMIT_PER_RANGE * distance));
        limits[row] = distance > 0 && leverages[row] > limit ? limit : 0;
        any |= limits[row] > 0;
    }
    if (!any)
        return false;
    double edge_means[NEW_ROWS], edge_leverages[NEW_ROWS];
    move_inside(fitted, x, n_rows, nearest);
    fitted_features(fitted, nearest, n_rows, features);
    features_combine(features, n_rows, fitted->posterior.weights, fitted->posterior.n_weights, 0,
                     edge_means);
    fitted_leverages(fitted, features, n_rows, edge_leverages);
    unseen_add_leverages(fitted, nearest, n_rows, edge_leverages);
    for (int row = 0; row < n_rows; row++) {
        if (limits[row] == 0)
            continue;
        const double change = means[row] - edge_means[row], kept = limits[row] / leverages[row];
        const double wider = leverages[row] + beta * square((1 - kept) * change);
        means[row] = edge_means[row] + kept * change;
        leverages[row] = fmin(wider, edge_leverages[row] + square(MOST_LIMITS) * limits[row]);
    }
    return true;
}
