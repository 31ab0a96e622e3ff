/* prod (1 - p_d + p_d k(Delta_d / l_d)), where the share p_d says how much input d matters. */
#include "covariance/terms/tile_lanes.h"

#define LEAST_CORRELATION 1e-35 /* about exp(-FARTHEST), and for the same reason */

static void add_parameters(Covariance *covariance, const CovarianceTerm *term) {
    (void)term;
    const double logit_share = log(2.0 / covariance->n_inputs);
    covariance_add_for_each_input(covariance, length_parameter("ln_length", 0, log(0.5), 1.5));
    covariance_add_for_each_input(
        covariance, (CovarianceParameter){PARAMETER_SHARE, "logit_share", 0, logit_share, 2.5, -1});
}

static void evaluate(const PairTile *tile, const CovarianceTerm *term) {
    const Covariance *covariance = tile->covariance;
    const int n_inputs = covariance->n_inputs;
    Lanes *k = tile->k;
    for (int v = 0; v < tile->n_vectors; v++)
        k[v] = lanes_of(covariance_weight(covariance, term));
    for (int input = 0; input < n_inputs; input++) {
        const int at = term->first + input;
        const double rate = covariance->values[at], p = covariance->values[at + n_inputs];
        const TileInput own = tile_input(tile, input);
        TileValues r, s, decays;
        for (int v = 0; v < tile->n_vectors; v++) {
            r[v] = lanes_abs(tile_difference(own, v)) * rate;
            s[v] = correlation_exponent(term->smoothness, r[v], r[v] * r[v]);
        }
        tile_decays(tile, s, decays);
        for (int v = 0; v < tile->n_vectors; v++) {
            const Correlation c = correlation_at(term->smoothness, s[v], decays[v]);
            const Lanes factor = (1 - p) + p * c.k;
            k[v] = lanes_max(lanes_of(LEAST_CORRELATION), k[v] * factor);
            if (tile->slopes) {
                const Lanes share = p / factor;
                tile->slopes[at][v] = share * c.fall * r[v] * r[v];
                tile->slopes[at + n_inputs][v] = share * (1 - p) * (c.k - 1);
            }
        }
    }
    tile_scale_slopes(tile, term->first, 2 * n_inputs, k);
}

/* A wave varies with input d with probability p_d. */
static void draw_wave(WaveMaker *maker, double *frequencies) {
    const int n = maker->covariance->n_inputs;
    const double *values = maker->covariance->values + maker->term->first;
    const double wide = wave_wide_per_input(maker);
    for (int d = 0; d < n; d++) {
        if (!wave_bernoulli(maker, values[n + d], wide / 2))
            continue;
        frequencies[d] = values[d] * wave_scale(maker, wide);
        frequencies[d] *= wave_unit_frequency(maker, d);
    }
}

const TermType LANES_NAME(product_term) = {
    .theta_per_input = 2,
    .add_parameters = add_parameters,
    .evaluate = evaluate,
    .draw_wave = draw_wave,
};
