#include "covariance/points.h"

#include "vector/dispatch.h"
#include "vector/random.h"

Points points_new(Pool *pool, int max_rows, int n_inputs) {
    /* A view may start at any row, and is read in whole vectors. */
    const int64_t ld = round_up(max_rows, MAX_LANES) + MAX_LANES;
    return (Points){.n_inputs = n_inputs, .ld = ld, .u = POOL_NEW(pool, double, ld *n_inputs)};
}

void points_append(Points *points, const Points *from, const int *rows, int count) {
    for (int input = 0; input < points->n_inputs; input++) {
        const double *source = points_column(from, input);
        double *end = points_column(points, input) + points->n;
        for (int i = 0; i < count; i++)
            end[i] = source[rows ? rows[i] : i];
    }
    points->n += count;
    points->squares = NULL;
}

void shuffle_rows(int *rows, int n) {
    Random random = random_stream(0, RANDOM_PROCESS, -1, 0);
    for (int i = 1; i < n; i++) {
        const int other = (int)(random_uniform(&random) * (i + 1)), row = rows[i];
        rows[i] = rows[other];
        rows[other] = row;
    }
}
