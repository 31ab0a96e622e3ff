/* Blocks of the matrix [1 Phi t] of one model, made from a RowSet as they are needed. */
#pragma once

#include "stage/job.h"

typedef struct {
    marlik_basis *basis;
    bool weighted;  /* whether the last block's weights may differ from 1 */
    int order;      /* 1 + M + 1 */
    int capacity;   /* the most rows in a block */
    int ld;         /* of `matrix` */
    double *matrix; /* [ld x order], the last block read; callers may overwrite it */
    RowBlock block; /* its inputs, targets and weights */
    Pool pool;
} RowStream;

/* Enough rows for level-3 speed, and a multiple of BOOTSTRAP_BLOCK. */
static inline int row_stream_capacity(int order) {
    return order <= 256 ? 256 : MAX_READ_ROWS;
}

enum { CONSTANT_MODEL = -1 }; /* has no functions, and need not be in the grid */

/* Call row_stream_close whether or not this succeeds. */
bool row_stream_open(RowStream *stream, const Job *job, int model, Error *error);
void row_stream_close(RowStream *stream);

/* Rows of a block that are ever filled, and the memory of a stream. */
double row_stream_height(const Job *job, int order);
double row_stream_bytes(const Job *job, int order);
double row_stream_seconds(const Job *job, double rows, double order);

/* Fills `matrix` and `block` with at most `capacity` rows. */
bool row_stream_read(RowStream *stream, const RowSet *set, Span rows, Error *error);

/* Scales the first *n_rows of `matrix` by the roots of their weights, and returns their sum of ln
 * c. Absent rows are closed up and taken off *n_rows. Overwrites block.t. */
double row_stream_weigh(RowStream *stream, int *n_rows);

/* Adds the rows to a factor. */
bool row_stream_factor(RowStream *stream, const RowSet *set, Span rows, Factor *factor,
                       FactorWork *work, Error *error);
