/* Rows of inputs as a process sees them: a number as u, which is 0 to 1 over the training range,
 * and a category as the code of its level. Columns are padded for vector code. */
#pragma once

#include "base/numbers.h"
#include "base/pool.h"
#include "marlik/basis.h"

/* Which columns of a table the inputs are, and so which are categories. Zeros make all numbers. */
typedef struct {
    const marlik_scale *scales; /* by column */
    const int *columns;         /* by input, or NULL for all in order */
} InputKinds;

static inline int input_column(InputKinds kinds, int input) {
    return kinds.columns && input >= 0 ? kinds.columns[input] : input;
}

static inline bool input_is_category(InputKinds kinds, int input) {
    return kinds.scales && kinds.scales[input_column(kinds, input)].n_levels > 0;
}

typedef struct {
    int n, n_inputs;
    int64_t ld;
    double *u; /* [ld x n_inputs]; fill it through points_column */
    /* NULL, or sum Delta_d^2 between these rows, as a lower triangle (n x n). */
    const double *squares;
} Points;

/* Empty, with room for max_rows. */
Points points_new(Pool *pool, int max_rows, int n_inputs);

static inline double *points_column(const Points *points, int input) {
    return points->u + input * points->ld;
}

/* Some of the rows, sharing their memory. */
static inline Points points_view(const Points *points, int first, int count) {
    return (Points){count, points->n_inputs, points->ld, .u = points->u + first};
}

/* Appends the `count` listed rows of `from`, or with no list its first `count`. */
void points_append(Points *points, const Points *from, const int *rows, int count);

/* Shuffles a list with a fixed seed, so that its first entries are a random sample of it. */
void shuffle_rows(int *rows, int n);
