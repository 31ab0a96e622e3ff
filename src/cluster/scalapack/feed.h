/* Streams the rows sqrt(c) [1 Phi E t] of one model and one replicate into distributed matrices.
 * Every rank reads every row, and evaluates only the entries that it owns. */
#pragma once

#include "cluster/scalapack/matrix.h"
#include "stage/job.h"

/* Which of the columns are there. */
typedef struct {
    bool constant;
    int n_terms;           /* M, or 0 where all their weights are 0 */
    const int64_t *marked; /* [n_marked] rows of the full data; E has an indicator of each */
    int n_marked;
} WideColumns;

static inline int columns_weighted(WideColumns columns) {
    return columns.constant + columns.n_terms;
}

static inline int columns_order(WideColumns columns) {
    return columns_weighted(columns) + columns.n_marked + 1;
}

/* The matrix of one model on one set of rows, and where it is spread. */
typedef struct {
    const Mesh *mesh;
    const Job *job;
    int model;
    int64_t replicate; /* or FULL_DATA */
    WideColumns columns;
} WideRows;

typedef struct {
    WideRows source;
    RowSet set;
    marlik_basis *basis;
    int *my_terms;
    int n_my_terms;
    RowBlock block;
    int64_t next_row;

    /* Totals over the rows read so far that are present in the replicate. */
    int64_t n_rows;
    double sum_weights, sum_log_weights, sum_squares;
    Pool pool;
} Feed;

/* Collective. Call feed_close whether or not it succeeds. */
bool feed_open(Feed *feed, const WideRows *source, Error *error);
void feed_close(Feed *feed);

bool feed_is_done(const Feed *feed);

/* Collective. Fills the matrix from first_row down, until it is full or the rows end. */
bool feed_fill(Feed *feed, Matrix *matrix, int first_row, int *n_filled, Error *error);
