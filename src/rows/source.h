/* Rows, wherever they are held, and the blocks that they are read into. */
#pragma once

#include "base/error.h"
#include "base/numbers.h"
#include "base/pool.h"
#include "rows/held.h"

/* Where rows are read to. */
typedef struct {
    int64_t capacity; /* the leading dimension of x */
    double *x;        /* [capacity x n_inputs]; NULL asks the source to skip the inputs */
    double *t, *weights;
} RowBlock;

/* Usable rows only, numbered from 0: all values finite, all weights positive (1 if none were
 * given). One thread at a time reads, mostly a few hundred rows a call and in order. */
typedef struct RowSource {
    int64_t n_rows;
    int n_inputs;
    bool (*read)(struct RowSource *self, Span rows, RowBlock *block, Error *error);
    const HeldRows *held; /* the inputs, the target and any weights, if it is held_source */
} RowSource;

/* The rows must outlive it. */
RowSource held_source(const HeldRows *held, int n_inputs);

/* Room for `capacity` rows in one piece: the inputs, then the target, then the weights. */
RowBlock row_block_create(Pool *pool, int64_t capacity, int n_inputs);
void row_block_copy(const RowBlock *from, Span rows, int n_inputs, const RowBlock *to, int64_t at);

/* Copies the block's targets and weights to those of `rows`. Returns how many are present. */
int64_t row_block_copy_targets(const RowBlock *block, Span rows, double *targets, double *weights);

/* Rows in the caller's arrays, which must outlive it. */
typedef struct {
    RowSource source;
    const double *x;
    const double *t, *weights; /* or NULL, for 0 and for 1 */
    int64_t ld;                /* of x */
    const int64_t *chosen;     /* [source.n_rows] which rows of the arrays; NULL for the first */
} ArrayRows;

ArrayRows array_rows(int64_t n_rows, int n_inputs, const double *x, int64_t ld, const double *t,
                     const double *weights);
