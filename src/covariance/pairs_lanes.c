/* A covariance and its slopes dk / d theta, between a tile of rows and one point. The slopes are
 * used while they are in the cache, so no N x N x dim theta array exists. */
#include "covariance/pairs.h"

#include "covariance/terms/tile_lanes.h"

static const TermType *const types[] = {
    [TERM_RADIAL] = &LANES_NAME(radial_term),   [TERM_OBLIQUE] = &LANES_NAME(oblique_term),
    [TERM_PRODUCT] = &LANES_NAME(product_term), [TERM_INTERCEPT] = &LANES_NAME(intercept_term),
    [TERM_SEASON] = &LANES_NAME(season_term),   [TERM_ISOTROPIC] = &LANES_NAME(isotropic_term),
};

TermTable LANES_NAME(term_types)(void) {
    return types;
}

/* The sum of the terms, into tile->k. A later term is also its own slope in ln w. */
LANES_INLINE void sum_terms(PairTile *tile) {
    const CovarianceTerm *terms = tile->covariance->terms;
    types[terms[0].kind]->evaluate(tile, &terms[0]);
    Lanes *sum = tile->k;
    TileValues k;
    for (int i = 1; i < tile->covariance->n_terms; i++) {
        tile->k = k;
        types[terms[i].kind]->evaluate(tile, &terms[i]);
        for (int v = 0; v < tile->n_vectors; v++) {
            sum[v] += k[v];
            if (tile->slopes)
                tile->slopes[terms[i].weight][v] = k[v];
        }
    }
    tile->k = sum;
}

/* Loads rows [from, end) of a column into a tile that starts at row `first`. The rest are 0. */
static void load_tile(const double *column, int first, int from, int end, Lanes *values) {
    memset(values, 0, sizeof(TileValues));
    memcpy((double *)values + from - first, column + from, (size_t)(end - from) * sizeof *column);
}

void LANES_NAME(pairs_fill)(const Covariance *covariance, const Points *rows, const double *z,
                            int64_t stride, const double *squares, double *out) {
    for (int first = 0; first < rows->n; first += PAIRS_TILE) {
        const int count = MIN(PAIRS_TILE, rows->n - first), n_vectors = divide_up(count, LANES);
        TileValues k, known;
        if (squares)
            load_tile(squares, first, first, first + count, known);
        PairTile tile = {covariance, rows->u + first,       z, rows->ld, stride, n_vectors, k,
                         NULL,       squares ? known : NULL};
        sum_terms(&tile);
        memcpy(out + first, k, (size_t)count * sizeof *out);
    }
}

void LANES_NAME(pairs_of_differences)(const Covariance *covariance, TileValues *differences,
                                      int n_vectors, Lanes *k, TileValues *slopes) {
    const double origin = 0;
    PairTile tile = {
        covariance, (double *)differences, &origin, PAIRS_TILE, 0, n_vectors, k, slopes, NULL};
    sum_terms(&tile);
}

/* The running sums of tr(P K_i) and K_i a, for each theta. */
typedef struct {
    TileValues *slopes;
    Lanes *traces;
    Lanes *column;   /* sum over rows i >= j of slope(i, j) a_i */
    Lanes *products; /* [n_vectors] each: the same over columns j < i */
    int64_t n_vectors;
} Contraction;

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
    memset(work, 0, (size_t)pairs_work_size(n, n_theta) * sizeof *work);
    Lanes *after_slopes = (Lanes *)work + n_theta * TILE_VECTORS;
    const Contraction sums = {(TileValues *)work, after_slopes, after_slopes + n_theta,
                              after_slopes + 2 * n_theta, divide_up(n, LANES)};
    for (int j = 0; j < n; j++) {
        for (int first = j - j % LANES; first < n; first += PAIRS_TILE) {
            const int end = MIN(first + PAIRS_TILE, n), n_vectors = divide_up(end - first, LANES);
            TileValues k, known;
            if (points->squares)
                load_tile(points->squares + (int64_t)j * n, first, MAX(first, j), end, known);
            PairTile tile = {covariance, points->u + first, points->u + j,
                             points->ld, points->ld,        n_vectors,
                             k,          sums.slopes,       points->squares ? known : NULL};
            sum_terms(&tile);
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
