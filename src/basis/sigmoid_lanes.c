/* 1 / (1 + exp(-z)) [3.5], with z the distance from a centre in widths. */
#include "basis/atoms.h"

static inline Lanes shape(Lanes z) {
    return 1 / (1 + lanes_exp(-z));
}

static void evaluate(const marlik_part *part, const marlik_scale *scale, const double *x,
                     int n_rows, double *atoms) {
    evaluate_at_centres(shape, part, scale, x, n_rows, atoms);
}

const Family LANES_NAME(sigmoid_family) = {
    .info = {.name = "sigmoid",
             .size_name = "count",
             .min_size = 2,
             .has_width = true,
             .has_tensor = true},
    .layout = LAYOUT_BY_INPUT,
    .evaluate = evaluate,
    .symbol = "S",
};
