/* What the terms share to evaluate k between a tile of rows and one point z. */
#pragma once

#include "covariance/pairs.h"
#include "covariance/terms/term.h"
#include "vector/elementary.h"

enum { TILE_VECTORS = PAIRS_TILE / LANES };

/* Correlations stop falling at about exp(-FARTHEST). Smaller ones, even zeros, would lead to
 * subnormal numbers in a Cholesky factor, which slow the BLAS down. */
#define FARTHEST 80.0

typedef Lanes TileValues[TILE_VECTORS];

struct PairTile {
    const Covariance *covariance;
    const double *rows, *z; /* input d of them is at rows + d * ld, and z[d * stride] */
    int64_t ld, stride;
    int n_vectors;
    Lanes *k;             /* [TILE_VECTORS] the values of one term */
    TileValues *slopes;   /* [n_theta] dk / d theta, or NULL */
    const Lanes *squares; /* [TILE_VECTORS] sum Delta_d^2, or NULL if it is not known */
};

extern const TermType LANES_NAME(radial_term), LANES_NAME(oblique_term), LANES_NAME(product_term),
    LANES_NAME(intercept_term), LANES_NAME(season_term), LANES_NAME(isotropic_term);

/* k, and unless NULL its slopes, for pairs of any rows, given their differences by input. */
void LANES_NAME(pairs_of_differences)(const Covariance *covariance, TileValues *differences,
                                      int n_vectors, Lanes *k, TileValues *slopes);

LANES_INLINE Lanes difference_of(Lanes rows, double z, bool is_category) {
    const Lanes delta = rows - z;
    return is_category ? lanes_select(delta == 0, delta, lanes_of(1)) : delta;
}

/* One input of a tile. */
typedef struct {
    const double *rows;
    double z;
    bool is_category;
} TileInput;

LANES_INLINE TileInput tile_input(const PairTile *tile, int input) {
    return (TileInput){tile->rows + input * tile->ld, tile->z[input * tile->stride],
                       input_is_category(tile->covariance->kinds, input)};
}

/* Delta_d, for vector v of the rows. */
LANES_INLINE Lanes tile_difference(TileInput input, int v) {
    return difference_of(lanes_load(input.rows + v * LANES), input.z, input.is_category);
}

/* k(r), and -k'(r) / r, so that dk / d ln l_d = fall (Delta_d / l_d)^2. */
typedef struct {
    Lanes k, fall;
} Correlation;

/* A correlation is a polynomial in s times decay = exp(-s). This is s, from r and r^2. */
LANES_INLINE Lanes correlation_exponent(Smoothness smoothness, Lanes r, Lanes r2) {
    return lanes_min(lanes_of(FARTHEST), smoothness == SMOOTHNESS_INFINITE
                                             ? 0.5 * r2
                                             : r * sqrt(2 * matern_nu(smoothness)));
}

LANES_INLINE Correlation correlation_at(Smoothness smoothness, Lanes s, Lanes decay) {
    if (smoothness == SMOOTHNESS_INFINITE)
        return (Correlation){decay, decay};
    if (smoothness == SMOOTHNESS_1_2) /* at s = 0, `fall` only multiplies zeros */
        return (Correlation){decay, decay / (s + 1e-150)};
    if (smoothness == SMOOTHNESS_3_2)
        return (Correlation){(1 + s) * decay, 3 * decay};
    return (Correlation){(1 + s + s * s * (1. / 3)) * decay, (5. / 3) * (1 + s) * decay};
}

/* exp(-s), in a loop of its own, which is short enough to keep the arithmetic units full. */
LANES_INLINE void tile_decays(const PairTile *tile, const Lanes *s, Lanes *decays) {
    for (int first = 0; first < tile->n_vectors; first += EXP_AT_ONCE) {
        FOR_EACH (i, EXP_AT_ONCE)
            decays[first + i] = -s[MIN(first + i, tile->n_vectors - 1)];
        lanes_exp_each(decays + first, EXP_AT_ONCE);
    }
}

/* The smoothness is a constant in each use, so that the loops do not test it. */
LANES_INLINE void correlate_at(const PairTile *tile, Smoothness smoothness, double weight,
                               const Lanes *r2, Lanes *fall) {
    const int n_vectors = tile->n_vectors;
    Lanes *k = tile->k;
    TileValues s, decays;
    for (int v = 0; v < n_vectors; v++)
        s[v] = correlation_exponent(smoothness, lanes_sqrt(r2[v]), r2[v]);
    tile_decays(tile, s, decays);
    for (int v = 0; v < n_vectors; v++)
        k[v] = weight * correlation_at(smoothness, s[v], decays[v]).k;
    for (int v = 0; tile->slopes && v < n_vectors; v++)
        fall[v] = weight * correlation_at(smoothness, s[v], decays[v]).fall;
}

/* From r^2, the term's weight times its Correlation, into tile->k, and for slopes `fall`. */
LANES_INLINE void tile_correlate(const PairTile *tile, const CovarianceTerm *term, const Lanes *r2,
                                 Lanes *fall) {
    const double weight = covariance_weight(tile->covariance, term);
    if (term->smoothness == SMOOTHNESS_1_2)
        correlate_at(tile, SMOOTHNESS_1_2, weight, r2, fall);
    else if (term->smoothness == SMOOTHNESS_3_2)
        correlate_at(tile, SMOOTHNESS_3_2, weight, r2, fall);
    else if (term->smoothness == SMOOTHNESS_5_2)
        correlate_at(tile, SMOOTHNESS_5_2, weight, r2, fall);
    else
        correlate_at(tile, SMOOTHNESS_INFINITE, weight, r2, fall);
}

LANES_INLINE void tile_scale_slopes(const PairTile *tile, int first, int count,
                                    const Lanes *factor) {
    for (int i = first; tile->slopes && i < first + count; i++)
        for (int v = 0; v < tile->n_vectors; v++)
            tile->slopes[i][v] *= factor[v];
}
