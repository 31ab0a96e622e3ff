/* exp(-z^2 / 2) [3.4], with z the distance from a centre in widths. */
#include "basis/atoms.h"

static inline Lanes shape(Lanes z) {
    return lanes_exp(-0.5 * z * z);
}

static void evaluate(const marlik_part *part, const marlik_scale *scale, const double *x,
                     int n_rows, double *atoms) {
    evaluate_at_centres(shape, part, scale, x, n_rows, atoms);
}

const Family LANES_NAME(gaussian_family) = {
    .info = {.name = "gaussian",
             .size_name = "count",
             .min_size = 2,
             .has_width = true,
             .has_tensor = true},
    .layout = LAYOUT_BY_INPUT,
    .evaluate = evaluate,
    .symbol = "G",
};
