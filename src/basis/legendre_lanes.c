/* p_k = sqrt(2k + 1) P_k(v), which are orthonormal for v uniform on [-1, 1]. They satisfy
 * v p_k = a_(k+1) p_(k+1) + a_k p_(k-1), with a_k = k / sqrt(4k^2 - 1). */
#include "basis/atoms.h"

static void evaluate(const marlik_part *part, const marlik_scale *scale, const double *x,
                     int n_rows, double *atoms) {
    const double root3 = sqrt(3);
    for (int row = 0; row < n_rows; row += LANES)
        lanes_store(atoms + row, root3 * (2 * unit_position(scale, x + row) - 1));

    double a = 1 / root3;
    for (int64_t k = 1; k < part->size; k++) {
        const double degree = (double)k + 1, next_a = degree / sqrt(4 * degree * degree - 1);
        const double gain = 1 / (root3 * next_a), damping = a / next_a;
        double *next = atoms + k * n_rows;
        const double *last = next - n_rows;
        for (int row = 0; row < n_rows; row += LANES) {
            Lanes before = lanes_of(1);
            if (k > 1)
                before = lanes_load(last - n_rows + row);
            lanes_store(next + row,
                        gain * lanes_load(atoms + row) * lanes_load(last + row) - damping * before);
        }
        a = next_a;
    }
}

const Family LANES_NAME(legendre_family) = {
    .info = {.name = "legendre",
             .size_name = "degree",
             .min_size = 0,
             .nested = true,
             .has_interactions = true},
    .layout = LAYOUT_TOTAL_DEGREE,
    .evaluate = evaluate,
    .symbol = "P",
};
