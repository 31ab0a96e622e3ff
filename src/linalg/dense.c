#include "linalg/dense.h"

#include <lapacke.h>

#include "base/numbers.h"

enum { LEAF_ORDER = 24 }; /* whole tiles, for every width of vector */

/* In bands, so that a transposed side is read by whole cache lines. */
void dense_copy(Dense to, Dense from) {
    const Span all = {0, to.rows};
    FOR_PARTS (band, all, 64)
        for (int64_t j = 0; j < to.cols; j++) {
            const int64_t first = MAX(band.first, to.shape == DENSE_LOWER ? j : 0);
            const int64_t end =
                MIN(band.first + band.count, to.shape == DENSE_UPPER ? j + 1 : to.rows);
            for (int64_t i = first; i < end; i++)
                to.values[i * to.down + j * to.across] =
                    from.values[i * from.down + j * from.across];
        }
}

/* The kernel writes columns quickest, and C' = B'A'. */
void dense_multiply(Dense c, DenseStore store, double scale, Dense a, Dense b) {
    const bool flips = c.down != 1;
    const Dense left = flips ? dense_transposed(b) : a, right = flips ? dense_transposed(a) : b;
    LANES_PICK(dense_product)(flips ? dense_transposed(c) : c, store, scale, left, right);
}

void dense_square(Dense c, DenseStore store, double scale, Dense a) {
    dense_multiply(c, store, scale, a, dense_transposed(a));
}

void dense_divide(Dense x, Dense u) {
    LANES_PICK(dense_quotient)(x, u);
}

static Dense block_of(Dense a, Span rows, Span cols) {
    return (Dense){a.values + rows.first * a.down + cols.first * a.across,
                   (int)rows.count,
                   (int)cols.count,
                   a.down,
                   a.across,
                   rows.first == cols.first ? a.shape : DENSE_WHOLE};
}

/* Recursive Cholesky, as a loop over the diagonal blocks ("leaves"). With b the lowest set bit of
 * k, the b leaves that end at leaf k update the next b. So most of the work is in large blocks. */
bool dense_cholesky(Dense a) {
    const Span all = {0, a.rows};
    int64_t k = 0;
    FOR_PARTS (leaf, all, LEAF_ORDER) {
        const Dense corner = block_of(a, leaf, leaf);
        if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, a.down == 1 ? 'U' : 'L', corner.rows,
                                corner.values, (int)MAX(a.down, a.across)) != 0)
            return false;
        k++;
        const int64_t end = k * LEAF_ORDER, width = (k & -k) * LEAF_ORDER;
        if (end >= a.rows)
            break;
        const Span done = {end - width, width}, next = span_part(all, end, width);
        const Dense beside = block_of(a, done, next);
        dense_divide(dense_transposed(beside), block_of(a, done, done));
        dense_square(block_of(a, next, next), DENSE_ADD, -1, dense_transposed(beside));
    }
    return true;
}

void dense_invert(Dense x, Dense u) {
    for (int64_t j = 0; j < x.cols; j++)
        for (int64_t i = 0; i <= j; i++)
            x.values[i * x.down + j * x.across] = i == j;
    dense_divide(x, u);
}

/* Input and output share the diagonal. That is safe: the kernel copies X_ii before it overwrites
 * it, and whatever it reads there later is multiplied by zeros. */
void dense_square_in_place(double *values, int order, int64_t ld, double scale) {
    dense_square(dense_lower(values, order, ld), DENSE_SET, scale, dense_upper(values, order, ld));
}
