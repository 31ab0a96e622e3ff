/* A random intercept for each level of a category: w [Delta = 0]. */
#include "covariance/terms/tile_lanes.h"

#define UNRELATED 1e3 /* a frequency so high that the phases of levels are independent */

static void evaluate(const PairTile *tile, const CovarianceTerm *term) {
    const TileInput category = tile_input(tile, term->input);
    for (int v = 0; v < tile->n_vectors; v++)
        tile->k[v] = covariance_weight(tile->covariance, term) * (1 - tile_difference(category, v));
}

static void draw_wave(WaveMaker *maker, double *frequencies) {
    frequencies[maker->term->input] = UNRELATED;
}

const TermType LANES_NAME(intercept_term) = {
    "ln_intercept_weight", .weight_mean = 0,       .weight_sd = 3,
    .evaluate = evaluate,  .draw_wave = draw_wave,
};
