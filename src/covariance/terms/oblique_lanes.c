/* k(|R y|), with y_d = Delta_d / l_d. R is symmetric, with ones on its diagonal and a slant for
 * each pair of numbers. This must be the first term, as its lengths are read from theta[0] on. */
#include "covariance/terms/tile_lanes.h"

static void add_parameters(Covariance *covariance, const CovarianceTerm *term) {
    (void)term;
    covariance_add_for_each_input(
        covariance, length_parameter("ln_length", 0, radial_ln_length(covariance), 2));
    for (int d = 0; d < covariance->n_inputs; d++)
        for (int e = d + 1; e < covariance->n_inputs; e++)
            if (!input_is_category(covariance->kinds, d) &&
                !input_is_category(covariance->kinds, e))
                covariance_add_parameter(
                    covariance, (CovarianceParameter){PARAMETER_SLANT, "slant", d, 0, 1.5, e});
}

/* out = R in. */
static void multiply_by_r(const PairTile *tile, TileValues *in, TileValues *out) {
    const Covariance *covariance = tile->covariance;
    memcpy(out, in, sizeof *in * covariance->n_inputs);
    for (int i = covariance->n_inputs; covariance_has_slant(covariance, i); i++) {
        const int d = covariance->parameters[i].input, e = covariance->parameters[i].other;
        const double value = covariance->values[i];
        for (int v = 0; v < tile->n_vectors; v++) {
            out[d][v] += value * in[e][v];
            out[e][v] += value * in[d][v];
        }
    }
}

/* With z = R y: dk / d ln l_d = fall y_d (R z)_d, and dk / d R_de = -fall (z_d y_e + z_e y_d). */
static void evaluate(const PairTile *tile, const CovarianceTerm *term) {
    const Covariance *covariance = tile->covariance;
    const int n = MAX(covariance->n_inputs, 1);
    TileValues y[n], z[n], r2 = {{0}}, fall;
    for (int d = 0; d < n; d++) {
        const TileInput own = tile_input(tile, d);
        for (int v = 0; v < tile->n_vectors; v++)
            y[d][v] = tile_difference(own, v) * covariance->values[d];
    }
    multiply_by_r(tile, y, z);
    for (int d = 0; d < n; d++)
        for (int v = 0; v < tile->n_vectors; v++)
            r2[v] += z[d][v] * z[d][v];
    tile_correlate(tile, term, r2, fall);
    if (!tile->slopes)
        return;
    multiply_by_r(tile, z, tile->slopes);
    for (int d = 0; d < n; d++)
        for (int v = 0; v < tile->n_vectors; v++)
            tile->slopes[d][v] *= fall[v] * y[d][v];
    for (int i = n; covariance_has_slant(covariance, i); i++) {
        const int d = covariance->parameters[i].input, e = covariance->parameters[i].other;
        for (int v = 0; v < tile->n_vectors; v++)
            tile->slopes[i][v] = -SLANT_UNIT * fall[v] * (z[d][v] * y[e][v] + z[e][v] * y[d][v]);
    }
}

/* A frequency f in R y is R f in y. */
static void draw_wave(WaveMaker *maker, double *frequencies) {
    const Covariance *covariance = maker->covariance;
    double before[MAX_COVARIANCE_THETA];
    const double scale = wave_isotropic(maker, before);
    memcpy(frequencies, before, sizeof(double) * covariance->n_inputs);
    for (int i = covariance->n_inputs; covariance_has_slant(covariance, i); i++) {
        const int d = covariance->parameters[i].input, e = covariance->parameters[i].other;
        frequencies[d] += covariance->values[i] * before[e];
        frequencies[e] += covariance->values[i] * before[d];
    }
    for (int d = 0; d < covariance->n_inputs; d++)
        frequencies[d] *= scale * covariance->values[d];
}

const TermType LANES_NAME(oblique_term) = {
    .theta_per_input = 1,
    .theta_per_pair = 1,
    .add_parameters = add_parameters,
    .evaluate = evaluate,
    .draw_wave = draw_wave,
};
