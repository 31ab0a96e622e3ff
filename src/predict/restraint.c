#include "predict/restraint.h"

#include <math.h>

#include "base/numbers.h"
#include "basis/scale.h"

#define LIMIT_AT_EDGE 0.25
#define LIMIT_PER_RANGE 2
#define MOST_LIMITS 10

static double nearest_inside(const FittedSet *set, const Fitted *fitted, int64_t input, double x) {
    const bool is_category = fitted->model.scales[input].n_levels > 0;
    return is_category ? x : fmin(fmax(x, set->input_min[input]), set->input_max[input]);
}

/* In ranges, of the logarithm where the model takes that. */
static double distance_outside(const FittedSet *set, const Fitted *fitted, const double *x) {
    double squares = 0;
    for (int64_t input = 0; input < set->n_inputs; input++) {
        const double value = x[input * NEW_ROWS], edge = nearest_inside(set, fitted, input, value);
        const marlik_scale *scale = &fitted->model.scales[input];
        if (value < edge || value > edge)
            squares += square((scale_forward(scale, value) - scale_forward(scale, edge)) /
                              (scale_forward(scale, set->input_max[input]) -
                               scale_forward(scale, set->input_min[input])));
    }
    return sqrt(squares);
}

void restrain(const FittedSet *set, Fitted *fitted, InputBlock rows, Predicted out, int n_draws,
              double *nearest) {
    const double target_sd = set->restraint_sd, beta = fitted->fit.beta;
    if (target_sd == 0 || fitted->model.type->levels_off)
        return;
    double limits[NEW_ROWS]; /* as leverages, beta u^2; 0 for a row that stays as it is */
    bool any = false;
    for (int row = 0; row < rows.n; row++) {
        const bool may_pass = out.leverages[row] > beta * square(target_sd * LIMIT_AT_EDGE);
        const double distance = may_pass ? distance_outside(set, fitted, rows.x + row) : 0;
        const double limit =
            beta * square(target_sd * (LIMIT_AT_EDGE + LIMIT_PER_RANGE * distance));
        limits[row] = distance > 0 && out.leverages[row] > limit ? limit : 0;
        any |= limits[row] > 0;
    }
    if (!any)
        return;
    double edge_means[NEW_ROWS], edge_leverages[NEW_ROWS];
    for (int64_t input = 0; input < set->n_inputs; input++)
        for (int64_t at = input * NEW_ROWS; at < input * NEW_ROWS + rows.n; at++)
            nearest[at] = nearest_inside(set, fitted, input, rows.x[at]);
    posterior_type(fitted)->predict(fitted, (InputBlock){nearest, rows.n, rows.work},
                                    (Predicted){edge_means, edge_leverages, NULL});
    for (int row = 0; row < rows.n; row++) {
        if (limits[row] == 0)
            continue;
        const double free_mean = out.means[row], free_leverage = out.leverages[row];
        const double change = free_mean - edge_means[row], kept = limits[row] / free_leverage;
        const double wider = free_leverage + beta * square((1 - kept) * change);
        out.means[row] = edge_means[row] + kept * change;
        out.leverages[row] = fmin(wider, edge_leverages[row] + square(MOST_LIMITS) * limits[row]);
        for (int k = 0; k < n_draws; k++) {
            double *value = &out.draws[k * NEW_ROWS + row];
            *value =
                out.means[row] + (*value - free_mean) * sqrt(out.leverages[row] / free_leverage);
        }
    }
}
