/* A season of period P, whose shape has the width l_1 and drifts over a time l_2:
 * w exp(-2 sin^2(pi Delta / P) / l_1^2 - Delta^2 / 2 l_2^2). It must be the last term. */
#include "covariance/terms/tile_lanes.h"

static void add_parameters(Covariance *covariance, const CovarianceTerm *term) {
    covariance_add_parameter(covariance, length_parameter("ln_season_width", term->input, 0, 1));
    covariance_add_parameter(covariance, length_parameter("ln_season_memory", term->input, 1, 2));
}

static void evaluate(const PairTile *tile, const CovarianceTerm *term) {
    const Covariance *covariance = tile->covariance;
    const double *rates = covariance->values + term->first, turns = 0.5 / covariance->period;
    const TileInput time = tile_input(tile, term->input);
    Lanes *k = tile->k;
    for (int v = 0; v < tile->n_vectors; v++) {
        const Lanes delta = tile_difference(time, v);
        const Lanes chord = 2 * rates[0] * lanes_turn(delta * turns).sin, drift = rates[1] * delta;
        const Lanes r2 = chord * chord + drift * drift;
        k[v] = covariance_weight(covariance, term) *
               lanes_exp(-correlation_exponent(SMOOTHNESS_INFINITE, r2, r2));
        if (tile->slopes) {
            tile->slopes[term->first][v] = k[v] * chord * chord;
            tile->slopes[term->first + 1][v] = k[v] * drift * drift;
        }
    }
}

/* It is a Gaussian correlation in time and in the cosine and sine of the season's angle, which
 * waves.h puts after the inputs. */
static void draw_wave(WaveMaker *maker, double *frequencies) {
    const int n = maker->covariance->n_inputs;
    const double *rates = maker->covariance->values + maker->term->first, wide = 0.3;
    frequencies[n] = rates[0] * wave_normal(maker, wide);
    frequencies[n + 1] = rates[0] * wave_normal(maker, wide);
    frequencies[maker->term->input] = rates[1] * wave_normal(maker, wide);
}

const TermType LANES_NAME(season_term) = {
    "ln_season_weight",
    .weight_mean = -4,
    .weight_sd = 3,
    .theta_fixed = SEASON_THETA - 1,
    .add_parameters = add_parameters,
    .evaluate = evaluate,
    .draw_wave = draw_wave,
};
