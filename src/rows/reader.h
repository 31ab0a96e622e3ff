/* Blocks of the matrix [1 Phi t] of one model, made from the rows as they are needed. */
#pragma once

#include "linalg/factor.h"
#include "plan/plan.h"

typedef struct {
    marlik_basis *basis;
    bool weighted;
    int order;      /* 1 + M + 1 */
    int capacity;   /* the most rows in a block */
    int ld;         /* of `matrix` */
    double *matrix; /* [ld x order], the last block read; callers may overwrite it */
    RowBlock block; /* its inputs, targets and weights */
    Pool pool;
} RowStream;

enum { MAX_STREAM_ROWS = 1024 };

/* Enough rows for level-3 speed, and a multiple of BOOTSTRAP_BLOCK. */
static inline int row_stream_capacity(int order) {
    return order <= 256 ? 256 : MAX_STREAM_ROWS;
}

/* Call row_stream_close whether or not this succeeds. */
bool row_stream_open(RowStream *stream, const Job *job, int model, Error *error);
void row_stream_close(RowStream *stream);

/* The block of `rows` that starts at `first`, for a loop that steps by stream->capacity. */
static inline Span row_stream_block(const RowStream *stream, Span rows, int64_t first) {
    return (Span){first, MIN(stream->capacity, rows.first + rows.count - first)};
}

/* Fills `matrix` and `block` with at most `capacity` rows. */
bool row_stream_read(RowStream *stream, RowSource *source, Span rows, Error *error);

/* Scales the first n_rows of `matrix` by the roots of their weights, and returns their sum of ln c.
 * With `counts`, c is the weight times the count, and rows of count 0 are closed up and taken off
 * *n_rows. Overwrites block.t. */
double row_stream_weigh(RowStream *stream, const uint8_t *counts, int *n_rows);

/* Adds the rows to a factor, under the counts of a bootstrap replicate unless that is FULL_DATA. */
bool row_stream_factor(RowStream *stream, RowSource *source, Span rows, uint64_t seed,
                       int64_t replicate, Factor *factor, FactorWork *work, Error *error);
