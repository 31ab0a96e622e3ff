/* k(r), with r^2 = sum (Delta_d / l_d)^2. */
#include "covariance/terms/tile_lanes.h"

enum { MOST_AT_ONCE = 8 };
// NOLINTNEXTLINE(bugprone-macro-parentheses): `v` is a name
#define FOR_SUMS(v) _Pragma("GCC unroll 8") for (int v = 0; v < count; v++)

/* After the first term, a radial one is there for finer detail, so its lengths start shorter. */
static void add_parameters(Covariance *covariance, const CovarianceTerm *term) {
    const double mean = radial_ln_length(covariance);
    covariance_add_for_each_input(
        covariance, term->weight < 0 ? length_parameter("ln_length", 0, mean, 2)
                                     : length_parameter("ln_fine_length", 0, mean - 1, 2));
}

/* Of `count` vectors from `first`, whose sums stay in registers. */
LANES_INLINE void sum_squares(const PairTile *tile, const double *rates, int first, int count,
                              Lanes *r2) {
    Lanes sums[MOST_AT_ONCE];
    FOR_SUMS (v)
        sums[v] = lanes_of(0);
    for (int input = 0; input < tile->covariance->n_inputs; input++) {
        const TileInput own = tile_input(tile, input);
        FOR_SUMS (v) {
            const Lanes r = tile_difference(own, first + v) * rates[input];
            sums[v] += r * r;
        }
    }
    FOR_SUMS (v)
        r2[first + v] = sums[v];
}

static void evaluate(const PairTile *tile, const CovarianceTerm *term) {
    const double *rates = tile->covariance->values + term->first;
    const int n_vectors = tile->n_vectors;
    TileValues r2, fall;
    int first = 0;
    for (; first + MOST_AT_ONCE <= n_vectors; first += MOST_AT_ONCE)
        sum_squares(tile, rates, first, MOST_AT_ONCE, r2);
    for (; first + 2 <= n_vectors; first += 2)
        sum_squares(tile, rates, first, 2, r2);
    if (first < n_vectors)
        sum_squares(tile, rates, first, 1, r2);
    tile_correlate(tile, term, r2, fall);
    for (int input = 0; tile->slopes && input < tile->covariance->n_inputs; input++) {
        const TileInput own = tile_input(tile, input);
        const double rate = rates[input];
        Lanes *slopes = tile->slopes[term->first + input];
        for (int v = 0; v < n_vectors; v++) {
            const Lanes r = tile_difference(own, v) * rate;
            slopes[v] = r * r * fall[v];
        }
    }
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
