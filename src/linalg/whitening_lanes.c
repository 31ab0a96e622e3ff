/* chol(G) R for one G in each lane. Triangles are packed by columns. */
#include "linalg/whitening.h"

#include "base/numbers.h"
#include "linalg/triangle.h"
#include "vector/lanes.h"

enum { AT_ONCE = 4 }; /* columns; their sums do not wait for each other */

/* Returns the largest diagonal entry. */
static Lanes load(const Whitening *self, const Factor *factors, int count, Lanes *g) {
    const int64_t order = self->base.order;
    const double *grams[LANES];
    for (int lane = 0; lane < LANES; lane++)
        grams[lane] = factors[MIN(lane, count - 1)].r;
    Lanes largest = {0};
    for (int64_t j = 0; j < order; j++) {
        for (int64_t at = j * order; at <= j * order + j; at++) {
            Lanes entry = {0};
            for (int lane = 0; lane < LANES; lane++)
                entry[lane] = grams[lane][at];
            *g++ = entry + self->virtual_gram[at];
        }
        largest = lanes_max(g[-1], largest);
    }
    return largest;
}

/* Row by row. A lane that is not positive definite fills with NaN. */
static void cholesky(Lanes *u, int order, Lanes *per_pivot) {
    for (int i = 0; i < order; i++) {
        const Lanes *pivot_column = u + triangle(i);
        for (int j = i; j < order; j += AT_ONCE) {
            Lanes *columns[AT_ONCE], left[AT_ONCE];
            for (int c = 0; c < AT_ONCE; c++) {
                columns[c] = u + triangle(MIN(j + c, order - 1));
                left[c] = columns[c][i];
            }
            for (int k = 0; k < i; k++)
                for (int c = 0; c < AT_ONCE; c++)
                    left[c] -= pivot_column[k] * columns[c][k];
            if (j == i)
                per_pivot[i] = 1 / lanes_sqrt(left[0]);
            for (int c = 0; c < AT_ONCE; c++)
                columns[c][i] = left[c] * per_pivot[i];
        }
    }
}

/* As smallest_eigenvalue in linalg/triangle.h. */
static Lanes smallest(const Lanes *u, int order, const Lanes *per_pivot, Lanes *x) {
    Lanes before = {0}, after = {0};
    for (int j = 0; j < order; j++) {
        Lanes left = lanes_of(probe_entry(j));
        for (int i = 0; i < j; i++)
            left -= u[triangle(j) + i] * x[i];
        x[j] = left * per_pivot[j];
        before += x[j] * x[j];
    }
    for (int j = order - 1; j >= 0; j--) {
        const Lanes solved = x[j] * per_pivot[j];
        for (int i = 0; i < j; i++)
            x[i] -= u[triangle(j) + i] * solved;
        after += solved * solved;
    }
    return before / after;
}

/* U becomes U R in place. Column j needs only columns up to j of U, so the last is done first. */
static void multiply(Lanes *u, const double *r, int64_t order) {
    for (int64_t end = order; end > 0; end -= AT_ONCE)
        for (int64_t i = 0; i < end; i++) {
            Lanes sums[AT_ONCE] = {{0}};
            for (int64_t k = i, at = triangle(i) + i; k < end; at += ++k)
                for (int c = 0; c < AT_ONCE; c++)
                    sums[c] += u[at] * r[MAX(end - 1 - c, 0) * order + k];
            for (int c = 0; c < AT_ONCE && end - 1 - c >= i; c++)
                u[triangle(end - 1 - c) + i] = sums[c];
        }
}

static void store(const Lanes *u, int lane, Factor *factor) {
    for (int64_t j = 0; j < factor->order; j++)
        for (int64_t i = 0; i <= j; i++)
            factor->r[j * factor->order + i] = (*u++)[lane];
}

void LANES_NAME(whitened_factors_in_lanes)(const Whitening *self, Factor *factors, int count,
                                           bool *trusted) {
    const int order = self->base.order;
    Lanes *per_pivot = (Lanes *)self->work, *x = per_pivot + order, *u = x + order;
    for (int first = 0; first < count; first += LANES) {
        const Lanes most = load(self, factors + first, count - first, u);
        cholesky(u, order, per_pivot);
        const Lanes least = smallest(u, order, per_pivot, x);
        multiply(u, self->base.r, order);
        for (int lane = 0; lane < MIN(LANES, count - first); lane++) {
            Factor *factor = &factors[first + lane];
            trusted[first + lane] = whitening_is_accurate(self, factor, most[lane], least[lane]);
            store(u, lane, factor);
        }
    }
}
