/* The distributed form of linalg/rank.h: a factor's problem cut down to its numerical rank. Each
 * MPI rank holds whole columns here, so that it can find their remaining norms alone. */
#pragma once

#include "cluster/scalapack/wide_factor.h"

/* A w = b, with A an upper trapezoid of full row rank. The arrays are the same on every rank. */
typedef struct {
    Matrix a; /* [A b], in a multiple of GROUP_BLOCK rows; what no w can reach follows in b */
    int rows, cols;
    int *column;    /* [cols + 1] the column of R at each position */
    double *sizes;  /* by column of R: its norm before any centring */
    double noise;   /* the share of that which may be rounding error */
    double *buffer; /* [GROUP_BLOCK x the order of R] */
} WideSystem;

/* Collective, for a problem with at least one row and one column. `line` is the factor's ranks as
 * one row. With `graded_rows`, the rows of A come in falling size. */
marlik_status wide_system_of(Pool *pool, const WideFactor *factor, const Mesh *line,
                             bool graded_rows, WideSystem *system);

/* Collective. Every rank gets the (w0, w) of infer/estimator/least_squares.c, into zeros. */
marlik_status wide_least_squares(Pool *pool, const WideFactor *factor, const Mesh *line,
                                 double *weights);
