/* Block-cyclic matrices on a process grid. Indices start at 0. A call is collective over the grid
 * unless it says "local", and a status is the same on every rank. A rank may own nothing. */
#pragma once

#include "base/pool.h"
#include "base/status.h"
#include "cluster/message.h"
#include "stage/group_shape.h"

/* How rows, or columns, are dealt out in blocks of GROUP_BLOCK. */
typedef struct {
    int n_owners, me;
} MeshAxis;

static inline bool axis_owns(MeshAxis axis, int index) {
    return index / GROUP_BLOCK % axis.n_owners == axis.me;
}

/* How many indices below `end` are mine. For an index that is mine, that is its local index. */
static inline int axis_count(MeshAxis axis, int end) {
    const int cycle = GROUP_BLOCK * axis.n_owners;
    const int in_last_cycle = end % cycle - axis.me * GROUP_BLOCK;
    return end / cycle * GROUP_BLOCK + MIN(MAX(in_last_cycle, 0), GROUP_BLOCK);
}

static inline int axis_global(MeshAxis axis, int local) {
    return (local / GROUP_BLOCK * axis.n_owners + axis.me) * GROUP_BLOCK + local % GROUP_BLOCK;
}

typedef struct {
    MPI_Comm comm; /* borrowed */
    int rank, size;
    int context; /* of BLACS */
    MeshAxis rows, cols;
} Mesh;

Mesh mesh_create(MPI_Comm comm, int n_rows);
void mesh_free(Mesh *mesh);

/* A failure on any rank, or MARLIK_OK. */
marlik_status mesh_agree(const Mesh *mesh, marlik_status status);
#define PASS_ALLOCATED(mesh, pool) PASS(mesh_agree(mesh, pool_status(pool)))

/* Every rank gets the sum of all ranks' values. */
void mesh_sum(const Mesh *mesh, double *values, int64_t count);

/* Every rank gets rank 0's bytes. Whatever steers collective calls must pass through here, as
 * unlike CPUs may round differently. */
void mesh_follow(const Mesh *mesh, void *bytes, size_t size);

typedef struct {
    const Mesh *mesh;
    int rows, cols;
    int my_rows, my_cols, ld;
    double *values; /* [ld x my_cols] */
    int descriptor[9];
    double *tau;  /* of the reflectors that were last made in it */
    double *work; /* [n_work] for any ScaLAPACK call that writes to it */
    int n_work;
} Matrix;

/* Local. A matrix of zeros from the pool; check it afterwards. */
Matrix matrix_new(Pool *pool, const Mesh *mesh, int rows, int cols);

/* Local. This rank's part of its column number `local`. */
static inline double *matrix_column(const Matrix *matrix, int local) {
    return matrix->values + (int64_t)local * matrix->ld;
}

/* Local. NULL if another rank holds the entry. */
double *matrix_entry(const Matrix *matrix, int row, int col);
double matrix_own_part(const Matrix *matrix, int row, int col); /* the entry, or else 0 */

/* Local. */
void matrix_clear_rows(Matrix *matrix, int n_rows);
void matrix_clear_below_diagonal(Matrix *matrix);

/* Local. Sets the top of a column, or one entry, from values that every rank has. */
void matrix_put_column(Matrix *matrix, int col, int n_rows, const double *values);
void matrix_put(Matrix *matrix, int row, int col, double value);

/* Every rank gets the given rows of the listed columns, as [rows.count x n_cols]. */
void matrix_get_columns(const Matrix *matrix, Span rows, const int *cols, int n_cols, double *out);
void matrix_get_row(const Matrix *matrix, int row, double *out /* [cols] */);

/* Every rank gets the entries (below + k, k), with 0 for those past the last row. */
void matrix_get_diagonal(const Matrix *matrix, int below, int count, double *out);

/* Every rank gets the norm of each column over the given rows. */
void matrix_column_norms(const Matrix *matrix, Span rows, double *norms /* [cols] */);

/* The arguments by which ScaLAPACK takes the submatrix that starts at (row, col). */
#define AT(matrix, row, col)                                                                       \
    (matrix)->values, &(int){(row) + 1}, &(int){(col) + 1}, (matrix)->descriptor

/* Copies n_rows rows, from column `col` on, between matrices of the same width. */
void matrix_copy_rows(const Matrix *from, int from_row, Matrix *to, int to_row, int n_rows,
                      int col);

/* Householder QR of the first n_rows rows of n_cols columns from `col` on. */
marlik_status matrix_qr(Matrix *matrix, int n_rows, int col, int n_cols);

/* Applies Q' of such a QR, within one block of columns, to all the columns after it. */
void matrix_reflect_rest(Matrix *matrix, int n_rows, int col, int n_cols);

/* Multiplies the columns `cols` of `target` by T^-1 ("N") or T'^-1 ("T"), where T is the leading
 * upper triangle of that order. */
void matrix_solve(const Matrix *triangle, const char *transpose, int order, Matrix *target,
                  Span cols);
