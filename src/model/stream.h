/* Blocks of the matrix [1 Phi t] of one model, made from a RowSet as they are needed. Phi is the
 * model's columns. A model without columns has blocks of [1 t], and in place of weights a table:
 * a constant, then a prediction for each training row, then one for each test row. */
#pragma once

#include "model/model.h"

struct RowStream {
    const Model *model; /* or NULL for the constant model */
    const double *context;
    RowSet train;
    marlik_basis *basis;    /* if the model's columns need it */
    void *own;              /* whatever else they need */
    int64_t first_in_table; /* of the last block */
    bool weighted;          /* whether the last block's weights may differ from 1 */
    int order;              /* 1 + columns + 1 */
    int capacity;           /* the most rows in a block */
    int ld;                 /* of `matrix` */
    double *matrix;         /* [ld x order], the last block read; callers may overwrite it */
    RowBlock block;         /* its inputs, targets and weights */
    Pool pool;
};

/* Enough rows for level-3 speed, and a multiple of BOOTSTRAP_BLOCK. */
static inline int row_stream_capacity(int order) {
    return order <= 256 ? 256 : MAX_READ_ROWS;
}

/* Columns a power of two apart would fight over the same cache sets. */
enum { STREAM_PADDING = 8 };

static inline int row_stream_ld(int order) {
    return row_stream_capacity(order) + STREAM_PADDING;
}

/* Only its arrays. */
RowStream row_stream_new(Pool *pool, int order, int capacity, int n_inputs);

/* `train` is all of the training rows. The model and its context must outlive the stream. Call
 * row_stream_close whether or not this succeeds. */
bool row_stream_open(RowStream *stream, const Model *model, const double *context,
                     const RowSet *train, Error *error);
void row_stream_close(RowStream *stream);

/* Fills `matrix` and `block` with at most `capacity` rows. */
bool row_stream_read(RowStream *stream, const RowSet *set, Span rows, Error *error);

/* Its second half: [1 Phi] from the block. `set` is NULL for rows that are not read from one. */
bool row_stream_evaluate(RowStream *stream, const RowSet *set, Span rows, Error *error);

/* y = keep y + the predictions at the first n_rows of the block, from weights or from a table. */
void row_stream_predict(const RowStream *stream, int n_rows, int n_values, const double *values,
                        double keep, double *y);

/* The predictions under each of n_sets columns of such values. */
void row_stream_predict_all(const RowStream *stream, int n_rows, int n_values, const double *values,
                            int n_sets, double *y, int ld);

/* Scales the first *n_rows of `matrix` by the roots of their weights, and returns their sum of
 * ln c. Absent rows are closed up and taken off *n_rows. Overwrites block.t. */
double row_stream_weigh(RowStream *stream, int *n_rows);

/* Adds the rows to a factor. */
bool row_stream_factor(RowStream *stream, const RowSet *set, Span rows, Factor *factor,
                       FactorWork *work, Error *error);
