/* Golub-Kahan bidiagonalisation of [b A], with one matrix in each lane. */
#include "linalg/batch.h"

#include "base/numbers.h"
#include "vector/lanes.h"

/* LANES problems of a batch. Right reflector j is kept in row j of z, past the diagonal. */
typedef struct {
    int count, cols;
    int64_t ld;
    Lanes *z, *diagonal, *coupling, *right_tau, *y, *scratch;
} Slice;

static Slice slice_at(const Batch *batch, int first) {
    const int64_t side = batch->side;
    Lanes *vectors = (Lanes *)(batch->lanes + first * batch_problem_size(batch->side));
    const int cols = batch->problems->cols;
    return (Slice){.count = MIN(LANES, batch->count - first),
                   .cols = cols,
                   .ld = (cols + 2) | 1,
                   .diagonal = vectors,
                   .coupling = vectors + side,
                   .right_tau = vectors + 2 * side,
                   .y = vectors + 3 * side,
                   .scratch = vectors + 4 * side,
                   .z = vectors + 5 * side};
}

/* Returns the number of rows to reduce. A problem with fewer is padded with rows of zeros, which
 * stay zero, so its residual stays exact. */
static int load(const Slice *slice, const Problem *problems) {
    const int cols = slice->cols;
    const int rows = cols + (problems->intercept == MARLIK_INTERCEPT_NONE);
    memset(slice->z, 0, sizeof(Lanes) * slice->ld * (cols + 1));
    for (int lane = 0; lane < LANES; lane++) {
        const Problem *problem = &problems[MIN(lane, slice->count - 1)];
        for (int i = 0; i < problem->rows; i++)
            slice->z[i][lane] = problem->b[i];

        for (int64_t j = 0; j < cols; j++) {
            const int64_t height = MIN(problem->rows, j + 1 + rows - cols);
            for (int64_t i = 0; i < height; i++)
                slice->z[(j + 1) * slice->ld + i][lane] = problem->a[j * problem->lda + i];
        }
    }
    return rows;
}

/* Turns x into the v of the reflector I - tau v v' that takes it to (image, 0, ...). */
LANES_INLINE Lanes make_reflector(Lanes *x, int64_t stride, int length, Lanes *image) {
    Lanes even = {0}, odd = {0};
    int i = 0;
    for (; i + 1 < length; i += 2) {
        even += x[i * stride] * x[i * stride];
        odd += x[(i + 1) * stride] * x[(i + 1) * stride];
    }
    if (i < length)
        even += x[i * stride] * x[i * stride];
    const Lanes sum = even + odd, norm = lanes_sqrt(sum);
    *image = lanes_select(x[0] < 0, norm, -norm);
    x[0] -= *image;
    return lanes_select(sum > 0x1p-1000, -1 / (*image * x[0]), lanes_of(0));
}

/* Applies a reflector to `width` vectors that lie `apart`; all step by `stride`. */
LANES_INLINE void reflect_some(const Lanes *v, Lanes tau, Lanes *x, int64_t stride, int64_t apart,
                               int length, int width) {
    Lanes steps[4] = {{0}};
    for (int i = 0; i < length; i++)
        for (int k = 0; k < width; k++)
            steps[k] += v[i * stride] * x[i * stride + k * apart];
    for (int k = 0; k < width; k++)
        steps[k] *= tau;
    for (int i = 0; i < length; i++) {
        const Lanes entry = v[i * stride];
        for (int k = 0; k < width; k++)
            x[i * stride + k * apart] -= steps[k] * entry;
    }
}

/* The same for the `count` vectors that follow v itself. */
LANES_INLINE void reflect_rest(Lanes *v, Lanes tau, int64_t stride, int64_t apart, int length,
                               int count) {
    Lanes *x = v + apart;
    for (; count >= 4; count -= 4, x += 4 * apart)
        reflect_some(v, tau, x, stride, apart, length, 4);
    if (count == 3)
        reflect_some(v, tau, x, stride, apart, length, 3);
    else if (count == 2)
        reflect_some(v, tau, x, stride, apart, length, 2);
    else if (count == 1)
        reflect_some(v, tau, x, stride, apart, length, 1);
}

static void bidiagonalise(const Slice *slice, int rows) {
    const int64_t ld = slice->ld;
    for (int j = 0;; j++) {
        Lanes *column = slice->z + j * ld + j, *row = column + ld;
        const int right = slice->cols - j, below = rows - j - 1;
        const Lanes tau = make_reflector(column, 1, MAX(below + 1, 1), &slice->diagonal[j]);
        if (right == 0)
            return;
        reflect_rest(column, tau, 1, ld, below + 1, right);
        slice->right_tau[j] = make_reflector(row, ld, right, &slice->coupling[j]);
        reflect_rest(row, slice->right_tau[j], ld, 1, right, below);
    }
}

void LANES_NAME(batch_reduce)(Batch *batch) {
    for (int first = 0; first < batch->count; first += LANES) {
        const Slice slice = slice_at(batch, first);
        bidiagonalise(&slice, load(&slice, batch->problems + first));
        for (int lane = 0; lane < slice.count; lane++) {
            double *diagonal = batch->chains + (int64_t)(first + lane) * 2 * batch->side;
            double *coupling = diagonal + batch->side;
            for (int j = 0; j < slice.cols; j++) {
                diagonal[j] = slice.diagonal[j][lane];
                coupling[j] = slice.coupling[j][lane];
            }
            diagonal[slice.cols] = slice.diagonal[slice.cols][lane];
            batch->spectra[first + lane] = (Spectrum){SPECTRUM_CHAIN,
                                                      slice.cols,
                                                      diagonal,
                                                      coupling,
                                                      batch->problems[first + lane].totals,
                                                      batch->problems[first + lane].rest};
        }
    }
}

/* chain_solve, and then back through the right reflectors. */
static void solve(const Slice *slice, Lanes lambda) {
    const Lanes *d = slice->diagonal, *e = slice->coupling;
    const int cols = slice->cols;
    Lanes *y = slice->y, *gain = slice->scratch, share = lanes_of(1);
    for (int j = cols - 1; j >= 0; j--) {
        const Lanes q = lambda + d[j + 1] * d[j + 1] * share, per_p = 1 / (e[j] * e[j] + q);
        share = lanes_min(q * per_p, lanes_of(1)); /* 1, not NaN, for an infinite lambda */
        gain[j] = e[j] * per_p;
    }
    for (int j = 0; j < cols; j++)
        y[j] = gain[j] * (j == 0 ? d[0] : -d[j] * y[j - 1]);
    for (int j = cols - 1; j >= 0; j--) {
        const Lanes *v = slice->z + slice->ld + j;
        Lanes step = {0};
        for (int i = cols - 1; i >= j; i--)
            step += v[i * slice->ld] * y[i];
        step *= slice->right_tau[j];
        for (int i = cols - 1; i >= j; i--)
            y[i] -= step * v[i * slice->ld];
    }
}

void LANES_NAME(batch_weights)(Batch *batch, const double *lambdas, double *weights) {
    for (int first = 0; first < batch->count; first += LANES) {
        const Slice slice = slice_at(batch, first);
        Lanes lambda = {0};
        for (int lane = 0; lane < LANES; lane++)
            lambda[lane] = lambdas[first + MIN(lane, slice.count - 1)];
        solve(&slice, lambda);
        for (int lane = 0; lane < slice.count; lane++) {
            const Problem *problem = &batch->problems[first + lane];
            double *w = weights + (int64_t)(first + lane) * (problem->n_basis + 1);
            for (int j = 0; j < slice.cols; j++)
                w[problem->first + j] = slice.y[j][lane];
            problem_set_intercept(problem, w);
        }
    }
}
