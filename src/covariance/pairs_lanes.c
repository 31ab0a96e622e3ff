/* A covariance and its slopes dk / d theta, between a tile of rows and one point. The slopes are
 * used while they are in the cache, so no N x N x dim theta array exists. */
#include "covariance/pairs.h"

#include "vector/elementary.h"

enum { TILE_VECTORS = PAIRS_TILE / LANES };

/* Correlations stop falling at about exp(-FARTHEST). Smaller ones, even zeros, would lead to
 * subnormal numbers in a Cholesky factor, which slow the BLAS down. */
#define FARTHEST 80.0
#define LEAST_CORRELATION 1e-35

typedef Lanes TileValues[TILE_VECTORS];

typedef struct {
    const Covariance *covariance;
    const double *rows, *z;
    int64_t ld, stride;
    int n_vectors;
    TileValues *slopes; /* [n_theta], or NULL */
} PairTile;

LANES_INLINE Lanes difference(const PairTile *tile, int input, int v) {
    const Lanes delta =
        lanes_load(tile->rows + input * tile->ld + v * LANES) - tile->z[input * tile->stride];
    return tile->covariance->is_category[input] ? lanes_select(delta == 0, delta, lanes_of(1))
                                                : delta;
}

/* k(r), and -k'(r) / r, so that dk / d ln l_d = fall (Delta_d / l_d)^2. */
typedef struct {
    Lanes k, fall;
} Correlation;

/* A correlation is a polynomial in s times exp(-s). */
LANES_INLINE Lanes exponent(Smoothness smoothness, Lanes r, Lanes r2) {
    return lanes_min(lanes_of(FARTHEST), smoothness == SMOOTHNESS_INFINITE
                                             ? 0.5 * r2
                                             : r * sqrt(smoothness == SMOOTHNESS_3_2 ? 3 : 5));
}

LANES_INLINE Correlation correlation(Smoothness smoothness, Lanes s, Lanes decay) {
    if (smoothness == SMOOTHNESS_INFINITE)
        return (Correlation){decay, decay};
    if (smoothness == SMOOTHNESS_3_2)
        return (Correlation){(1 + s) * decay, 3 * decay};
    return (Correlation){(1 + s + s * s * (1. / 3)) * decay, (5. / 3) * (1 + s) * decay};
}

/* exp(-s), in a loop of its own, which is short enough to keep the arithmetic units full. */
LANES_INLINE void find_decays(const PairTile *tile, const Lanes *s, Lanes *decays) {
    for (int first = 0; first < tile->n_vectors; first += EXP_AT_ONCE) {
        FOR_EACH (i, EXP_AT_ONCE)
            decays[first + i] = -s[MIN(first + i, tile->n_vectors - 1)];
        lanes_exp_each(decays + first, EXP_AT_ONCE);
    }
}

/* The term's weight times its Correlation, from r^2. */
LANES_INLINE void correlate(const PairTile *tile, const CovarianceTerm *term, const Lanes *r2,
                            Lanes *k, Lanes *fall) {
    const double weight = covariance_weight(tile->covariance, term);
    TileValues s, decays;
    for (int v = 0; v < tile->n_vectors; v++)
        s[v] = exponent(term->smoothness, lanes_sqrt(r2[v]), r2[v]);
    find_decays(tile, s, decays);
    for (int v = 0; v < tile->n_vectors; v++) {
        const Correlation c = correlation(term->smoothness, s[v], decays[v]);
        k[v] = weight * c.k;
        fall[v] = weight * c.fall;
    }
}

static void scale_slopes(const PairTile *tile, int first, int count, const Lanes *factor) {
    for (int i = first; tile->slopes && i < first + count; i++)
        for (int v = 0; v < tile->n_vectors; v++)
            tile->slopes[i][v] *= factor[v];
}

LANES_INLINE void radial(const PairTile *tile, const CovarianceTerm *term, Lanes *k) {
    const Covariance *covariance = tile->covariance;
    TileValues r2 = {{0}}, fall;
    for (int input = 0; input < covariance->n_inputs; input++) {
        const double rate = covariance->values[term->first + input];
        for (int v = 0; v < tile->n_vectors; v++) {
            const Lanes r = difference(tile, input, v) * rate;
            r2[v] += r * r;
            if (tile->slopes)
                tile->slopes[term->first + input][v] = r * r;
        }
    }
    correlate(tile, term, r2, k, fall);
    scale_slopes(tile, term->first, covariance->n_inputs, fall);
}

/* out = R in. */
static void slant(const PairTile *tile, TileValues *in, TileValues *out) {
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

/* With z = R y: dk / d ln l_d = fall y_d (R z)_d, and dk / d R_de = -fall (z_d y_e + z_e y_d). It
 * is always the first term. */
static void oblique(const PairTile *tile, const CovarianceTerm *term, Lanes *k) {
    const Covariance *covariance = tile->covariance;
    const int n = MAX(covariance->n_inputs, 1);
    TileValues y[n], z[n], r2 = {{0}}, fall;
    for (int d = 0; d < n; d++)
        for (int v = 0; v < tile->n_vectors; v++)
            y[d][v] = difference(tile, d, v) * covariance->values[d];
    slant(tile, y, z);
    for (int d = 0; d < n; d++)
        for (int v = 0; v < tile->n_vectors; v++)
            r2[v] += z[d][v] * z[d][v];
    correlate(tile, term, r2, k, fall);
    if (!tile->slopes)
        return;
    slant(tile, z, tile->slopes);
    for (int d = 0; d < n; d++)
        for (int v = 0; v < tile->n_vectors; v++)
            tile->slopes[d][v] *= fall[v] * y[d][v];
    for (int i = n; covariance_has_slant(covariance, i); i++) {
        const int d = covariance->parameters[i].input, e = covariance->parameters[i].other;
        for (int v = 0; v < tile->n_vectors; v++)
            tile->slopes[i][v] = -SLANT_UNIT * fall[v] * (z[d][v] * y[e][v] + z[e][v] * y[d][v]);
    }
}

LANES_INLINE void product(const PairTile *tile, const CovarianceTerm *term, Lanes *k) {
    const Covariance *covariance = tile->covariance;
    const int n_inputs = covariance->n_inputs;
    for (int v = 0; v < tile->n_vectors; v++)
        k[v] = lanes_of(covariance_weight(covariance, term));
    for (int input = 0; input < n_inputs; input++) {
        const int at = term->first + input;
        const double rate = covariance->values[at], p = covariance->values[at + n_inputs];
        TileValues r, s, decays;
        for (int v = 0; v < tile->n_vectors; v++) {
            r[v] = lanes_abs(difference(tile, input, v)) * rate;
            s[v] = exponent(term->smoothness, r[v], r[v] * r[v]);
        }
        find_decays(tile, s, decays);
        for (int v = 0; v < tile->n_vectors; v++) {
            const Correlation c = correlation(term->smoothness, s[v], decays[v]);
            const Lanes factor = (1 - p) + p * c.k;
            k[v] = lanes_max(lanes_of(LEAST_CORRELATION), k[v] * factor);
            if (tile->slopes) {
                const Lanes share = p / factor;
                tile->slopes[at][v] = share * c.fall * r[v] * r[v];
                tile->slopes[at + n_inputs][v] = share * (1 - p) * (c.k - 1);
            }
        }
    }
    scale_slopes(tile, term->first, 2 * n_inputs, k);
}

LANES_INLINE void intercept(const PairTile *tile, const CovarianceTerm *term, Lanes *k) {
    for (int v = 0; v < tile->n_vectors; v++)
        k[v] = covariance_weight(tile->covariance, term) * (1 - difference(tile, term->input, v));
}

LANES_INLINE void season(const PairTile *tile, const CovarianceTerm *term, Lanes *k) {
    const Covariance *covariance = tile->covariance;
    const double *rates = covariance->values + term->first, turns = 0.5 / covariance->period;
    for (int v = 0; v < tile->n_vectors; v++) {
        const Lanes delta = difference(tile, term->input, v);
        const Lanes chord = 2 * rates[0] * lanes_turn(delta * turns).sin, drift = rates[1] * delta;
        const Lanes r2 = chord * chord + drift * drift;
        k[v] =
            covariance_weight(covariance, term) * lanes_exp(-exponent(SMOOTHNESS_INFINITE, r2, r2));
        if (tile->slopes) {
            tile->slopes[term->first][v] = k[v] * chord * chord;
            tile->slopes[term->first + 1][v] = k[v] * drift * drift;
        }
    }
}

LANES_INLINE void evaluate(const PairTile *tile, Lanes *sum) {
    for (int i = 0; i < tile->covariance->n_terms; i++) {
        const CovarianceTerm term = tile->covariance->terms[i];
        TileValues k;
        if (term.kind == TERM_RADIAL)
            radial(tile, &term, k);
        else if (term.kind == TERM_OBLIQUE)
            oblique(tile, &term, k);
        else if (term.kind == TERM_PRODUCT)
            product(tile, &term, k);
        else if (term.kind == TERM_INTERCEPT)
            intercept(tile, &term, k);
        else
            season(tile, &term, k);
        for (int v = 0; v < tile->n_vectors; v++) {
            sum[v] += k[v];
            if (tile->slopes && term.weight >= 0)
                tile->slopes[term.weight][v] = k[v];
        }
    }
}

void LANES_NAME(pairs_fill)(const Covariance *covariance, const Points *rows, const double *z,
                            int64_t stride, double *out) {
    for (int first = 0; first < rows->n; first += PAIRS_TILE) {
        const int count = MIN(PAIRS_TILE, rows->n - first), n_vectors = divide_up(count, LANES);
        const PairTile tile = {covariance, rows->u + first, z, rows->ld, stride, n_vectors, NULL};
        TileValues k = {{0}};
        evaluate(&tile, k);
        memcpy(out + first, k, (size_t)count * sizeof *out);
    }
}

/* The running sums of a contraction, for each theta. */
typedef struct {
    TileValues *slopes;
    Lanes *traces;
    Lanes *column;   /* sum over rows i >= j of slope(i, j) a_i */
    Lanes *products; /* [n_vectors] each: the same over columns j < i */
    int64_t n_vectors;
} Contraction;

/* Rows `from` to `end` of a column that starts at row `first`, with zeros around them. */
static void load_tile(const double *column, int first, int from, int end, Lanes *values) {
    memset(values, 0, sizeof(TileValues));
    memcpy((double *)values + from - first, column + from, (size_t)(end - from) * sizeof *column);
}

/* Adds rows `first` onwards of column j, as far as they are on or below the diagonal. */
static void contract_tile(const PairTile *tile, const Contraction *sums, int first, int end, int j,
                          const double *p_column, const double *a) {
    TileValues p, a_i, a_j;
    load_tile(p_column, first, MAX(first, j), end, p);
    load_tile(a, first, MAX(first, j), end, a_i);
    for (int v = 0; v < tile->n_vectors; v++)
        a_j[v] = lanes_of(a[j]);
    for (int i = first; i <= j; i++) {
        a_j[0][i - first] = 0;
        p[0][i - first] /= 2; /* the diagonal counts once in a trace, and the rest twice */
    }
    for (int i = 0; i < tile->covariance->n_theta; i++) {
        Lanes trace = {0}, column = {0};
        Lanes *products = sums->products + i * sums->n_vectors + first / LANES;
        for (int v = 0; v < tile->n_vectors; v++) {
            const Lanes slope = sums->slopes[i][v];
            trace += slope * p[v];
            column += slope * a_i[v];
            products[v] += slope * a_j[v];
        }
        sums->traces[i] += trace;
        sums->column[i] += column;
    }
}

void LANES_NAME(pairs_contract)(const Covariance *covariance, const Points *points, const double *p,
                                int64_t ld, const double *a, double *traces, double *products,
                                double *work) {
    const int n = points->n, n_theta = covariance->n_theta;
    memset(work, 0, (size_t)covariance_work_size(n, n_theta) * sizeof *work);
    Lanes *after_slopes = (Lanes *)work + n_theta * TILE_VECTORS;
    const Contraction sums = {(TileValues *)work, after_slopes, after_slopes + n_theta,
                              after_slopes + 2 * n_theta, divide_up(n, LANES)};
    for (int j = 0; j < n; j++) {
        for (int first = j - j % LANES; first < n; first += PAIRS_TILE) {
            const int end = MIN(first + PAIRS_TILE, n), n_vectors = divide_up(end - first, LANES);
            const PairTile tile = {covariance, points->u + first, points->u + j, points->ld,
                                   points->ld, n_vectors,         sums.slopes};
            TileValues unused = {{0}};
            evaluate(&tile, unused);
            contract_tile(&tile, &sums, first, end, j, p + j * ld, a);
        }
        for (int64_t i = 0; i < n_theta; i++) {
            products[i * n + j] = lanes_sum(sums.column[i]) +
                                  sums.products[i * sums.n_vectors + j / LANES][j % LANES];
            sums.column[i] = lanes_of(0);
        }
    }
    for (int i = 0; i < n_theta; i++)
        traces[i] = 2 * lanes_sum(sums.traces[i]);
}
