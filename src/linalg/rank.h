/* A Problem cut down to its numerical rank. That is judged by pivoted QR of the scaled columns, so
 * it does not depend on their units. */
#pragma once

#include "linalg/problem.h"

enum { SCRATCH_VECTORS = 10 };

/* Workspace for problems of up to `size` - 1 columns. */
typedef struct {
    int size;
    double *matrix, *spare;           /* [size x size] */
    double *vectors[SCRATCH_VECTORS]; /* [size] each */
    int *order;                       /* [size] */
    double *lapack;                   /* [n_lapack] */
    int n_lapack;
} Scratch;

/* The shares are those of each matrix that will be written. Check the pool afterwards. */
Scratch scratch_new(Pool *pool, int size, double matrix_share, double spare_share);

/* Each column's norm before any centring, which is what its rounding errors are relative to. */
void column_sizes(const Problem *problem, double *sizes /* [cols] */);

typedef struct {
    double norm;
    int index;
} ColumnNorm;

/* The largest first; ties keep their order. */
void sort_by_norm(ColumnNorm *columns, int count);

/* The share of a column's size that may be rounding error. */
double column_noise(int64_t n_rows, int cols);

/* Whether noise in a large column could pass for a small column. Sizes of 0 do not count. */
bool sizes_differ(const double *sizes, int cols);

/* A w = b, with A an unscaled upper trapezoid of full row rank and its columns in the order of
 * `column`. It takes the scratch's matrix, order and first two vectors. The entries of b from
 * `rows` up to the problem's own number of rows are the residual, which no w can remove. */
typedef struct {
    int rows, cols, ld;
    double *a, *b;
    int *column;
    double *sizes; /* in the problem's order */
    double noise;
} System;

static inline double *column_at(const System *system, int position) {
    return system->a + (int64_t)position * system->ld;
}

marlik_status system_of(const Problem *problem, Scratch *scratch, System *system);
