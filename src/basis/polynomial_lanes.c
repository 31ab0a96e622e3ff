/* Powers of v = 2u - 1, or with `raw` of x itself. */
#include <stdio.h>

#include "basis/atoms.h"

static void evaluate(const marlik_part *part, const marlik_scale *scale, const double *x,
                     int n_rows, double *atoms) {
    for (int row = 0; row < n_rows; row += LANES) {
        Lanes v = lanes_load(x + row);
        if (!part->raw)
            v = 2 * unit_position(scale, x + row) - 1;
        Lanes power = lanes_of(1);
        for (int64_t k = 0; k < part->size; k++) {
            power *= v;
            lanes_store(atoms + k * n_rows + row, power);
        }
    }
}

static void name(const marlik_part *part, int atom, AtomName *text) {
    const char *close = part->raw ? "" : ")";
    (void)snprintf(text->before, sizeof text->before, "%s", part->raw ? "" : "v(");
    if (atom == 0)
        (void)snprintf(text->after, sizeof text->after, "%s", close);
    else
        (void)snprintf(text->after, sizeof text->after, "%s^%d", close, atom + 1);
}

const Family LANES_NAME(polynomial_family) = {
    .info = {.name = "polynomial",
             .size_name = "degree",
             .min_size = 0,
             .nested = true,
             .has_interactions = true,
             .has_raw = true},
    .layout = LAYOUT_TOTAL_DEGREE,
    .evaluate = evaluate,
    .name = name,
};
