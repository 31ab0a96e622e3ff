/* One term in each lane. With C the covariance of its rows, noise included, and C = L L':
 *
 *     b = L^-T (0, ..., 0, 1)     whitens, so that z = b'(t - w0)
 *     a = (C_nn^-1 (t_n - w0), 0) over the neighbours n
 *     p = b' dC b,    q = a' dC b */
#include "model/neighbours/terms.h"

#include "covariance/terms/tile_lanes.h"

enum { OWN = TERM_NEIGHBOURS, N_PAIRS = TERM_ROWS * (TERM_ROWS + 1) / 2, HEIGHT = 4 };

_Static_assert(N_PAIRS % HEIGHT == 0 && TILE_VECTORS % HEIGHT == 0, "pairs come in whole steps");

#define ABSENT 1e40 /* times the variance of a row, as the noise of a neighbour that is lacking */

typedef Lanes TermVector[TERM_ROWS];

typedef struct {
    const NearProcess *process;
    Lanes *factor; /* packed by rows: L, then L^-1 t, then L^-1 1 */
    TermVector *u; /* [n_inputs] */
    Lanes *p, *q;  /* [dim theta + 1] */
    TileValues *differences, *slopes;
    TermVector noise, reciprocals; /* the second is of L's diagonal */
} Slice;

typedef struct {
    int i, j; /* j <= i */
} Pair;

LANES_INLINE Pair next_pair(Pair pair) {
    return pair.j < pair.i ? (Pair){pair.i, pair.j + 1} : (Pair){pair.i + 1, 0};
}

LANES_INLINE Lanes *factor_row(const Slice *slice, int i) {
    return slice->factor + i * (i + 1) / 2;
}

/* Spare lanes repeat the last term. */
static void gather(Slice *slice, const Term *terms, int count) {
    const NearProcess *process = slice->process;
    const RowView *view = &process->rows;
    const double variance = covariance_at_zero(&process->covariance);
    Lanes *targets = factor_row(slice, TERM_ROWS), *ones = factor_row(slice, TERM_ROWS + 1);
    int rows[TERM_ROWS][LANES];
    for (int lane = 0; lane < LANES; lane++) {
        const int *listed = terms[MIN(lane, count - 1)].rows;
        for (int i = 0; i < TERM_ROWS; i++) {
            const int row = rows[i][lane] = listed[i];
            const double noise = process->lambda / row_view_weight(view, row);
            slice->noise[i][lane] =
                i < OWN && row == listed[OWN] ? ABSENT * (variance + noise) : noise;
            targets[i][lane] = row_view_target(view, row);
            ones[i][lane] = 1;
        }
    }
    for (int d = 0; d < view->n_inputs; d++)
        row_view_gather(view, d, rows[0], TERM_ROWS * LANES, (double *)slice->u[d]);
}

/* The covariances of `count` pairs from `first`, and their slopes if there is room for those. */
static void evaluate_pairs(const Slice *slice, Pair first, int count, Lanes *k,
                           TileValues *slopes) {
    const Covariance *covariance = &slice->process->covariance;
    for (int done = 0; done < count; first = (Pair){first.i + 1, 0}) {
        const int run = MIN(first.i + 1 - first.j, count - done);
        for (int d = 0; d < covariance->n_inputs; d++) {
            const Lanes own = slice->u[d][first.i], *others = slice->u[d] + first.j;
            Lanes *differences = slice->differences[d] + done;
            for (int v = 0; v < run; v++)
                differences[v] = own - others[v];
        }
        done += run;
    }
    LANES_NAME(pairs_of_differences)(covariance, slice->differences, count, k, slopes);
}

static void fill(const Slice *slice) {
    Pair pair = {0, 0};
    for (int first = 0; first < N_PAIRS; first += TILE_VECTORS) {
        const int count = MIN(TILE_VECTORS, N_PAIRS - first);
        evaluate_pairs(slice, pair, count, slice->factor + first, NULL);
        for (int v = 0; v < count; v++)
            pair = next_pair(pair);
    }
}

/* By columns. A row's variance given others is at least its noise, whatever rounding says. */
static void factorise(Slice *slice) {
    for (int j = 0; j < TERM_ROWS; j++) {
        Lanes *pivot = factor_row(slice, j), left = pivot[j];
        for (int k = 0; k < j; k++)
            left -= pivot[k] * pivot[k];
        pivot[j] = lanes_sqrt(lanes_max(left, lanes_of(0)) + slice->noise[j]);
        const Lanes reciprocal = slice->reciprocals[j] = 1 / pivot[j];
        for (int i = j + 1; i < TERM_ROWS + 2; i += HEIGHT) {
            Lanes *rows[HEIGHT], sums[HEIGHT];
            FOR_EACH (r, HEIGHT) {
                rows[r] = factor_row(slice, i + r);
                sums[r] = rows[r][j];
            }
            for (int k = 0; k < j; k++)
                FOR_EACH (r, HEIGHT)
                    sums[r] -= rows[r][k] * pivot[k];
            FOR_EACH (r, HEIGHT)
                rows[r][j] = sums[r] * reciprocal;
        }
    }
}

static void solve_transposed(const Slice *slice, TermVector a, TermVector b) {
    for (int i = OWN; i >= 0; i--) {
        const Lanes *row = factor_row(slice, i);
        a[i] *= slice->reciprocals[i];
        b[i] *= slice->reciprocals[i];
        for (int j = 0; j < i; j++) {
            a[j] -= row[j] * a[i];
            b[j] -= row[j] * b[i];
        }
    }
}

static void contract(const Slice *slice, const TermVector a, const TermVector b) {
    Pair pair = {0, 0};
    for (int first = 0; first < N_PAIRS; first += TILE_VECTORS) {
        const int count = MIN(TILE_VECTORS, N_PAIRS - first);
        TileValues k, for_p, for_q;
        evaluate_pairs(slice, pair, count, k, slice->slopes);
        for (int v = 0; v < count; v++, pair = next_pair(pair)) {
            const double share = pair.i == pair.j ? 0.5 : 1;
            for_p[v] = 2 * share * b[pair.i] * b[pair.j];
            for_q[v] = share * (a[pair.i] * b[pair.j] + a[pair.j] * b[pair.i]);
        }
        for (int x = 0; x < slice->process->covariance.n_theta; x++) {
            Lanes p[HEIGHT] = {slice->p[x]}, q[HEIGHT] = {slice->q[x]};
            for (int v = 0; v < count; v += HEIGHT)
                FOR_EACH (r, HEIGHT) {
                    p[r] += slice->slopes[x][v + r] * for_p[v + r];
                    q[r] += slice->slopes[x][v + r] * for_q[v + r];
                }
            slice->p[x] = (p[0] + p[1]) + (p[2] + p[3]);
            slice->q[x] = (q[0] + q[1]) + (q[2] + q[3]);
        }
    }
}

/* In units of the noise, raising ln lambda scales the signal down: dC = noise - C. And b'Cb = 1,
 * while a'Cb = 0. */
static void differentiate(const Slice *slice, double w0) {
    const int last = slice->process->covariance.n_theta;
    const Lanes *t = factor_row(slice, TERM_ROWS), *ones = factor_row(slice, TERM_ROWS + 1);
    TermVector a = {{0}}, b = {{0}};
    for (int i = 0; i < OWN; i++)
        a[i] = t[i] - w0 * ones[i];
    b[OWN] = lanes_of(1);
    solve_transposed(slice, a, b);
    memset(slice->p, 0, sizeof(Lanes) * (last + 1));
    memset(slice->q, 0, sizeof(Lanes) * (last + 1));
    contract(slice, a, b);
    slice->p[last] -= 1;
    for (int i = 0; i < TERM_ROWS; i++) {
        slice->p[last] += slice->noise[i] * b[i] * b[i];
        slice->q[last] += slice->noise[i] * a[i] * b[i];
    }
}

void LANES_NAME(terms_whiten)(const NearProcess *process, const Term *terms, int count,
                              double *work, Whitened *whitened, const TermSlopes *slopes) {
    const int n_inputs = process->rows.n_inputs, size = process->covariance.n_theta + 1;
    const double unit = sqrt(process->lambda);
    Slice slice = {process, (Lanes *)work, .u = (TermVector *)((Lanes *)work + TERM_FACTOR_SIZE)};
    slice.p = slice.u[n_inputs];
    slice.q = slice.p + size;
    slice.differences = (TileValues *)(slice.q + size);
    slice.slopes = slice.differences + n_inputs;
    for (int64_t first = 0; first < count; first += LANES) {
        const int n = (int)MIN(LANES, count - first);
        gather(&slice, terms + first, n);
        fill(&slice);
        factorise(&slice);
        const Lanes t = factor_row(&slice, TERM_ROWS)[OWN], root = factor_row(&slice, OWN)[OWN];
        const Lanes one = factor_row(&slice, TERM_ROWS + 1)[OWN];
        const Lanes log_variance = lanes_log(root * root / slice.noise[OWN]);
        for (int lane = 0; lane < n; lane++)
            whitened[first + lane] =
                (Whitened){unit * t[lane], unit * one[lane], log_variance[lane]};
        if (!slopes)
            continue;
        differentiate(&slice, slopes->w0);
        for (int lane = 0; lane < n; lane++)
            for (int x = 0; x < size; x++) {
                slopes->p[(first + lane) * size + x] = slice.p[x][lane];
                slopes->q[(first + lane) * size + x] = unit * slice.q[x][lane];
            }
    }
}
