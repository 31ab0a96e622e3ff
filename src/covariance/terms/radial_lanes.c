/* k(r), with r^2 = sum (Delta_d / l_d)^2. */
#include "covariance/terms/tile_lanes.h"

/* After the first term, a radial one is there for finer detail, so its lengths start shorter. */
static void add_parameters(Covariance *covariance, const CovarianceTerm *term) {
    const double mean = radial_ln_length(covariance);
    covariance_add_for_each_input(
        covariance, term->weight < 0 ? length_parameter("ln_length", 0, mean, 2)
                                     : length_parameter("ln_fine_length", 0, mean - 1, 2));
}

static void evaluate(const PairTile *tile, const CovarianceTerm *term) {
    const Covariance *covariance = tile->covariance;
    TileValues r2 = {{0}}, fall;
    for (int input = 0; input < covariance->n_inputs; input++) {
        const double rate = covariance->values[term->first + input];
        const TileInput own = tile_input(tile, input);
        for (int v = 0; v < tile->n_vectors; v++) {
            const Lanes r = tile_difference(own, v) * rate;
            r2[v] += r * r;
            if (tile->slopes)
                tile->slopes[term->first + input][v] = r * r;
        }
    }
    tile_correlate(tile, term, r2, fall);
    tile_scale_slopes(tile, term->first, covariance->n_inputs, fall);
}

static void draw_wave(WaveMaker *maker, double *frequencies) {
    const double scale = wave_isotropic(maker, frequencies);
    for (int d = 0; d < maker->covariance->n_inputs; d++)
        frequencies[d] *= scale * maker->covariance->values[maker->term->first + d];
}

const TermType LANES_NAME(radial_term) = {
    "ln_fine_weight",
    .weight_mean = -2,
    .weight_sd = 2.5,
    .theta_per_input = 1,
    .add_parameters = add_parameters,
    .evaluate = evaluate,
    .draw_wave = draw_wave,
};
