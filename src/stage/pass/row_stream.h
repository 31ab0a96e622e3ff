/* Blocks of the matrix [1 Phi t] of one model, made from a RowSet as they are needed. */
#pragma once

#include "stage/pass/features.h"

typedef struct {
    marlik_basis *basis;
    Features *features;     /* in place of its functions, or NULL */
    const RowSource *train; /* set for DESIGN_PROCESS, whose blocks are only [1 t] */
    int64_t first_listed;   /* where the last block's predictions start in its weights */
    bool weighted;          /* whether the last block's weights may differ from 1 */
    bool is_spanned;        /* its replicates need no inputs */
    int order;              /* 1 + M + 1 */
    int capacity;           /* the most rows in a block */
    int ld;                 /* of `matrix` */
    double *matrix;         /* [ld x order], the last block read; callers may overwrite it */
    RowBlock block;         /* its inputs, targets and weights */
    Pool pool;
} RowStream;

/* Enough rows for level-3 speed, and a multiple of BOOTSTRAP_BLOCK. */
static inline int row_stream_capacity(int order) {
    return order <= 256 ? 256 : MAX_READ_ROWS;
}

enum { CONSTANT_MODEL = -1 }; /* has no functions, and need not be in the grid */

/* Call row_stream_close whether or not this succeeds. */
bool row_stream_open(RowStream *stream, const Job *job, int model, const double *context,
                     Error *error);
void row_stream_close(RowStream *stream);

/* Rows of a block that are ever filled, and the memory of a stream. */
double row_stream_height(const Job *job, int order);
double row_stream_bytes(const Job *job, const Design *design);

/* Of reading so many rows, and of opening it. */
double row_stream_seconds(const Job *job, const Design *design, double rows);
double row_stream_setup_seconds(const Design *design);

/* Fills `matrix` and `block` with at most `capacity` rows. */
bool row_stream_read(RowStream *stream, const RowSet *set, Span rows, Error *error);

/* Its second half: [1 Phi] from the block. `set` is NULL for rows that are not read from one. */
bool row_stream_evaluate(RowStream *stream, const RowSet *set, Span rows, Error *error);

/* y = keep y + the predictions at the first n_rows of the block. */
void row_stream_predict(const RowStream *stream, int n_rows, int n_weights, const double *weights,
                        double keep, double *y);

/* The predictions under each of n_sets columns of weights. */
void row_stream_predict_all(const RowStream *stream, int n_rows, int n_weights,
                            const double *weights, int n_sets, double *y, int ld);

/* Scales the first *n_rows of `matrix` by the roots of their weights, and returns their sum of ln
 * c. Absent rows are closed up and taken off *n_rows. Overwrites block.t. */
double row_stream_weigh(RowStream *stream, int *n_rows);

/* Adds the rows to a factor. */
bool row_stream_factor(RowStream *stream, const RowSet *set, Span rows, Factor *factor,
                       FactorWork *work, Error *error);
