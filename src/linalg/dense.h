/* Products, triangular solves, Cholesky factors and inverses, for the hot loops of a fit.
 *
 * They use LAPACK's methods, with its error bounds, and share one kernel for a tile of registers.
 * At the orders of a tuned model, up to about 2,000, a BLAS's triangular routines reach half of its
 * dgemm's speed or less. They use one thread, no heap, and up to half a megabyte of stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "vector/dispatch.h"

/* Outside its shape a matrix counts as 0, and its memory is left alone. */
typedef enum { DENSE_WHOLE, DENSE_LOWER, DENSE_UPPER } DenseShape;

/* A view, with entry (i, j) at values[i * down + j * across]. One of the two steps is 1. */
typedef struct {
    double *values;
    int rows, cols;
    int64_t down, across;
    DenseShape shape;
} Dense;

/* Of column-major values, which must be writable only if the view is written to. */
static inline Dense dense_of(const double *values, int rows, int cols, int64_t ld) {
    return (Dense){(double *)values, rows, cols, 1, ld, DENSE_WHOLE};
}

static inline Dense dense_lower(const double *values, int order, int64_t ld) {
    return (Dense){(double *)values, order, order, 1, ld, DENSE_LOWER};
}

static inline Dense dense_upper(const double *values, int order, int64_t ld) {
    return (Dense){(double *)values, order, order, 1, ld, DENSE_UPPER};
}

static inline Dense dense_transposed(Dense a) {
    const DenseShape flipped = a.shape == DENSE_LOWER ? DENSE_UPPER : DENSE_LOWER;
    return (Dense){a.values, a.cols, a.rows,
                   a.across, a.down, a.shape == DENSE_WHOLE ? DENSE_WHOLE : flipped};
}

/* Within the shape of `to`. */
void dense_copy(Dense to, Dense from);

/* Copies the lower triangle of a square to the upper one. */
static inline void dense_mirror(double *values, int order, int64_t ld) {
    dense_copy(dense_upper(values, order, ld), dense_transposed(dense_lower(values, order, ld)));
}

typedef enum { DENSE_SET, DENSE_ADD } DenseStore;

/* C = scale A B, or with DENSE_ADD, C += scale A B. dense_square has B = A'. */
void dense_multiply(Dense c, DenseStore store, double scale, Dense a, Dense b);
void dense_square(Dense c, DenseStore store, double scale, Dense a);

/* X becomes X U^-1, for an upper U. X is whole or upper. */
void dense_divide(Dense x, Dense u);

/* The upper triangle of A becomes the U of A = U'U. False if A is not positive definite. Give a
 * lower triangle transposed; that is also a little quicker. */
bool dense_cholesky(Dense a);

/* The upper X = U^-1. The two must not overlap. */
void dense_invert(Dense x, Dense u);

/* The upper triangle of the square at `values` holds X. Its lower one becomes scale X X'. */
void dense_square_in_place(double *values, int order, int64_t ld, double scale);

/* The kernels of the above. */
LANES_DECLARE(void, dense_product, (Dense c, DenseStore store, double scale, Dense a, Dense b));
LANES_DECLARE(void, dense_quotient, (Dense x, Dense u));
