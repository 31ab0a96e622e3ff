/* k(r), with r^2 = sum Delta_d^2 / l^2. The sum does not depend on theta, and among many inputs it
 * is nearly all the work, so callers may find it beforehand, and for many points at once. */
#include "covariance/terms/tile_lanes.h"

/* Each pass keeps the sums of HEIGHT rows and POINTS points in registers, over so many inputs that
 * the rows stay in the first cache. */
enum { VECTORS = 2, HEIGHT = VECTORS * LANES, POINTS = 4, INPUTS = 128 };

typedef struct {
    Span inputs;
    bool is_category[INPUTS];
    Lanes rows[INPUTS][VECTORS];
} Strip;

static void load_strip(Strip *strip, const Points *a, int first) {
    for (int d = 0; d < strip->inputs.count; d++) {
        const double *rows = points_column(a, (int)strip->inputs.first + d) + first;
        FOR_EACH (v, VECTORS)
            strip->rows[d][v] = lanes_load(rows + (first + v * LANES < a->n ? v * LANES : 0));
    }
}

/* Adds the strip's inputs for points `first` onwards. Past the last point, it repeats that one. */
static void add_strip(const Strip *strip, const Points *b, int first, Lanes sums[][VECTORS]) {
    Lanes own[POINTS][VECTORS];
    memcpy(own, sums, sizeof own);
    const double *z = points_column(b, (int)strip->inputs.first);
    for (int d = 0; d < strip->inputs.count; d++, z += b->ld)
        FOR_EACH (j, POINTS)
            FOR_EACH (v, VECTORS) {
                const Lanes delta = difference_of(strip->rows[d][v], z[MIN(first + j, b->n - 1)],
                                                  strip->is_category[d]);
                own[j][v] += delta * delta;
            }
    memcpy(sums, own, sizeof own);
}

/* Rows `top` onwards of `out`, as far as the strip holds them. */
static void add_to_rows(const Strip *strip, int top, int end, const Points *b, bool lower,
                        double *out, int64_t ld) {
    const int n_points = lower ? end : b->n;
    for (int first = 0; first < n_points; first += POINTS) {
        Lanes sums[POINTS][VECTORS] = {{{0}}};
        const int count = MIN(POINTS, n_points - first);
        for (int j = 0; j < count && strip->inputs.first > 0; j++)
            for (int i = lower ? MAX(top, first + j) : top; i < end; i++)
                ((double *)sums[j])[i - top] = out[(first + j) * ld + i];
        add_strip(strip, b, first, sums);
        for (int j = 0; j < count; j++)
            for (int i = lower ? MAX(top, first + j) : top; i < end; i++)
                out[(first + j) * ld + i] = ((double *)sums[j])[i - top];
    }
}

void LANES_NAME(pairs_measure)(InputKinds kinds, const Points *a, const Points *b, bool lower,
                               double *out, int64_t ld) {
    Strip strip;
    FOR_PARTS (inputs, ((Span){0, a->n_inputs}), INPUTS) {
        strip.inputs = inputs;
        for (int d = 0; d < inputs.count; d++)
            strip.is_category[d] = input_is_category(kinds, (int)inputs.first + d);
        for (int top = 0; top < a->n; top += HEIGHT) {
            load_strip(&strip, a, top);
            add_to_rows(&strip, top, MIN(top + HEIGHT, a->n), b, lower, out, ld);
        }
    }
}

static void add_parameters(Covariance *covariance, const CovarianceTerm *term) {
    (void)term;
    covariance_add_parameter(covariance,
                             length_parameter("ln_length", -1, radial_ln_length(covariance), 2));
}

static void evaluate(const PairTile *tile, const CovarianceTerm *term) {
    const Covariance *covariance = tile->covariance;
    TileValues r2, fall;
    if (!tile->squares) {
        const int n_inputs = covariance->n_inputs;
        const Points rows = {tile->n_vectors * LANES, n_inputs, tile->ld,
                             .u = (double *)tile->rows};
        const Points z = {1, n_inputs, tile->stride, .u = (double *)tile->z};
        LANES_NAME(pairs_measure)(covariance->kinds, &rows, &z, false, (double *)r2, 0);
    }
    const Lanes *squares = tile->squares ? tile->squares : r2;
    for (int v = 0; v < tile->n_vectors; v++)
        r2[v] = squares[v] * square(covariance->values[term->first]);
    tile_correlate(tile, term, r2, fall);
    for (int v = 0; tile->slopes && v < tile->n_vectors; v++)
        tile->slopes[term->first][v] = r2[v] * fall[v];
}

static void draw_wave(WaveMaker *maker, double *frequencies) {
    const double scale = wave_isotropic(maker, frequencies);
    for (int d = 0; d < maker->covariance->n_inputs; d++)
        frequencies[d] *= scale * maker->covariance->values[maker->term->first];
}

const TermType LANES_NAME(isotropic_term) = {
    .theta_fixed = 1,
    .add_parameters = add_parameters,
    .evaluate = evaluate,
    .draw_wave = draw_wave,
};
