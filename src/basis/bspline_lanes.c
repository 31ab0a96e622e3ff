/* Cubic B-splines on even knots, with count - 3 intervals across the range. Outside it each goes on
 * along its tangent, so a fit continues as a straight line. */
#include "basis/atoms.h"

LANES_INLINE Lanes positive_cube(Lanes value) {
    const Lanes positive = lanes_max(lanes_of(0), value);
    return positive * positive * positive;
}

/* Of the three splines that are not 0 at an end, the outer two have slopes -1/2 and 1/2. */
LANES_INLINE void add_tangents(double *first, int64_t ld, Lanes overshoot) {
    lanes_store(first, lanes_load(first) - 0.5 * overshoot);
    lanes_store(first + 2 * ld, lanes_load(first + 2 * ld) + 0.5 * overshoot);
}

static void evaluate(const marlik_part *part, const marlik_scale *scale, const double *x,
                     int n_rows, double *atoms) {
    const int64_t intervals = part->size - 3;
    const Lanes start = lanes_of(0), end = lanes_of((double)intervals);
    for (int row = 0; row < n_rows; row += LANES) {
        const Lanes position = unit_position(scale, x + row) * end;
        const Lanes inside = lanes_max(start, lanes_min(end, position));
        for (int64_t k = 0; k < part->size; k++) {
            const Lanes distance = lanes_abs(inside - (double)(k - 1));
            lanes_store(atoms + k * n_rows + row,
                        (positive_cube(2 - distance) - 4 * positive_cube(1 - distance)) * (1. / 6));
        }
        add_tangents(atoms + row, n_rows, lanes_min(start, position));
        add_tangents(atoms + intervals * n_rows + row, n_rows, lanes_max(start, position - end));
    }
}

const Family LANES_NAME(bspline_family) = {
    .info = {.name = "bspline", .size_name = "count", .min_size = 4, .has_tensor = true},
    .layout = LAYOUT_BY_INPUT,
    .evaluate = evaluate,
    .symbol = "B",
};
