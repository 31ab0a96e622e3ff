/* An input in standard deviations from its mean, or with `raw` as it is. */
#include "basis/atoms.h"

static void evaluate(const marlik_part *part, const marlik_scale *scale, const double *x,
                     int n_rows, double *atoms) {
    const double mean = part->raw ? 0 : scale->mean, sd = part->raw ? 1 : scale->sd;
    for (int row = 0; row < n_rows; row += LANES)
        lanes_store(atoms + row, (lanes_load(x + row) - mean) / sd);
}

static void name(const marlik_part *part, int atom, AtomName *text) {
    (void)atom;
    *text = part->raw ? (AtomName){"", ""} : (AtomName){"z(", ")"};
}

const Family LANES_NAME(linear_family) = {
    .info =
        {.name = "linear", .size_name = "count", .min_size = 1, .nested = true, .has_raw = true},
    .layout = LAYOUT_FIRST_INPUTS,
    .evaluate = evaluate,
    .name = name,
};
