/* The sine and cosine of 2 pi k (x - min) / period for each harmonic k, by repeated rotation. Its
 * error grows as k, like that of rounding the phase. */
#include <stdio.h>

#include "basis/atoms.h"

static void evaluate(const marlik_part *part, const marlik_scale *scale, const double *x,
                     int n_rows, double *atoms) {
    const double period = part->period > 0 ? part->period : scale->max - scale->min;
    for (int row = 0; row < n_rows; row += LANES) {
        const Turn step = lanes_turn((lanes_load(x + row) - scale->min) / period);
        Turn turn = step;
        for (int64_t k = 0; k < part->size; k++) {
            lanes_store(atoms + 2 * k * n_rows + row, turn.sin);
            lanes_store(atoms + (2 * k + 1) * n_rows + row, turn.cos);
            turn = (Turn){.sin = turn.sin * step.cos + turn.cos * step.sin,
                          .cos = turn.cos * step.cos - turn.sin * step.sin};
        }
    }
}

static void name(const marlik_part *part, int atom, AtomName *text) {
    (void)part;
    *text = (AtomName){.after = ")"};
    (void)snprintf(text->before, sizeof text->before, "%s%d(", atom % 2 ? "cos" : "sin",
                   atom / 2 + 1);
}

const Family LANES_NAME(fourier_family) = {
    .info = {.name = "fourier",
             .size_name = "harmonics",
             .min_size = 1,
             .nested = true,
             .has_period = true},
    .layout = LAYOUT_BY_PAIR,
    .evaluate = evaluate,
    .name = name,
};
