#include "predict/restraint.h"

#include <math.h>

#include "base/numbers.h"
#include "predict/unseen.h"

#define LIMIT_AT_EDGE 0.25
#define LIMIT_PER_RANGE 2
#define MOST_LIMITS 10

static double nearest_inside(const FittedSet *set, const Fitted *fitted, int64_t input, double x) {
    const bool is_category = fitted->scales[input].n_levels > 0;
    return is_category ? x : fmin(fmax(x, set->input_min[input]), set->input_max[input]);
}

/* In ranges, of the logarithm where the model takes that. */
static double distance_outside(const FittedSet *set, const Fitted *fitted, const double *x) {
    double squares = 0;
    for (int64_t input = 0; input < set->n_inputs; input++) {
        const double value = x[input * NEW_ROWS], edge = nearest_inside(set, fitted, input, value);
        const double least = set->input_min[input], most = set->input_max[input];
        if (value < edge || value > edge)
            squares += square(fitted->scales[input].log ? log(value / edge) / log(most / least)
                                                        : (value - edge) / (most - least));
    }
    return sqrt(squares);
}

bool restrain(const FittedSet *set, const Fitted *fitted, const double *x, int n_rows,
              double *means, double *leverages, double *nearest, double *features) {
    if (model_is_process(&fitted->model))
        return false;
    const double target_sd = set->restraint_sd;
    const double beta = fitted->fit.beta;
    double limits[NEW_ROWS]; /* as leverages, beta u^2; 0 for a row that stays as it is */
    bool any = false;
    for (int row = 0; row < n_rows; row++) {
        const bool may_pass = leverages[row] > beta * square(target_sd * LIMIT_AT_EDGE);
        const double distance = may_pass ? distance_outside(set, fitted, x + row) : 0;
        const double limit =
            beta * square(target_sd * (LIMIT_AT_EDGE + LIMIT_PER_RANGE * distance));
        limits[row] = distance > 0 && leverages[row] > limit ? limit : 0;
        any |= limits[row] > 0;
    }
    if (!any)
        return false;
    double edge_means[NEW_ROWS], edge_leverages[NEW_ROWS];
    for (int64_t input = 0; input < set->n_inputs; input++)
        for (int64_t at = input * NEW_ROWS; at < input * NEW_ROWS + n_rows; at++)
            nearest[at] = nearest_inside(set, fitted, input, x[at]);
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
