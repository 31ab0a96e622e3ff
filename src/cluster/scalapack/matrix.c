#include "cluster/scalapack/matrix.h"

#include <cblas.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "cluster/scalapack/scalapack.h"

Mesh mesh_create(MPI_Comm comm, int n_rows) {
    Mesh mesh = {.comm = comm, .rank = message_rank(comm), .size = message_n_ranks(comm)};
    const int handle = Csys2blacs_handle(comm);
    mesh.context = handle;
    Cblacs_gridinit(&mesh.context, "Row", n_rows, mesh.size / n_rows);
    Cfree_blacs_system_handle(handle);
    Cblacs_gridinfo(mesh.context, &mesh.rows.n_owners, &mesh.cols.n_owners, &mesh.rows.me,
                    &mesh.cols.me);
    return mesh;
}

void mesh_free(Mesh *mesh) {
    Cblacs_gridexit(mesh->context);
}

marlik_status mesh_agree(const Mesh *mesh, marlik_status status) {
    int worst = (int)status;
    MPI_CHECK(MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_INT, MPI_MAX, mesh->comm));
    return (marlik_status)worst;
}

void mesh_sum(const Mesh *mesh, double *values, int64_t count) {
    const int64_t chunk = divide_up(message_chunk_bytes(), sizeof(double));
    for (int64_t at = 0; at < count; at += chunk)
        MPI_CHECK(MPI_Allreduce(MPI_IN_PLACE, values + at, (int)MIN(chunk, count - at), MPI_DOUBLE,
                                MPI_SUM, mesh->comm));
}

void mesh_follow(const Mesh *mesh, void *bytes, size_t size) {
    MPI_CHECK(MPI_Bcast(bytes, (int)size, MPI_BYTE, 0, mesh->comm));
}

Matrix matrix_new(Pool *pool, const Mesh *mesh, int rows, int cols) {
    Matrix matrix = {.mesh = mesh, .rows = rows, .cols = cols};
    /* ScaLAPACK takes a column of a one-row matrix for a row, so none is described as such. */
    const int described_rows = MAX(rows, 2), block = GROUP_BLOCK, origin = 0;
    matrix.my_rows = axis_count(mesh->rows, rows);
    matrix.my_cols = axis_count(mesh->cols, cols);
    matrix.ld = MAX(axis_count(mesh->rows, described_rows), 1);
    int info = 0;
    descinit_(matrix.descriptor, &described_rows, &cols, &block, &block, &origin, &origin,
              &mesh->context, &matrix.ld, &info);

    /* Some workspace queries ask for too little. This is more than any documented minimum, and
     * pages that are not touched cost nothing. */
    const int64_t longest = MAX(rows, cols) + 2 * GROUP_BLOCK;
    matrix.n_work = (int)MIN(4 * longest * GROUP_BLOCK, INT_MAX);
    matrix.work = POOL_NEW(pool, double, matrix.n_work);
    matrix.tau = POOL_NEW(pool, double, longest);
    /* ScaLAPACK indexes local entries with an int. */
    const int64_t n_values = (int64_t)matrix.ld * MAX(matrix.my_cols, 1);
    matrix.values = POOL_NEW(pool, double, info == 0 && n_values <= INT_MAX ? n_values : -1);
    return matrix;
}

double *matrix_entry(const Matrix *matrix, int row, int col) {
    const Mesh *mesh = matrix->mesh;
    if (!axis_owns(mesh->rows, row) || !axis_owns(mesh->cols, col))
        return NULL;
    return matrix_column(matrix, axis_count(mesh->cols, col)) + axis_count(mesh->rows, row);
}

void matrix_clear_rows(Matrix *matrix, int n_rows) {
    const size_t bytes = (size_t)axis_count(matrix->mesh->rows, n_rows) * sizeof(double);
    for (int j = 0; j < matrix->my_cols; j++)
        memset(matrix_column(matrix, j), 0, bytes);
}

void matrix_clear_below_diagonal(Matrix *matrix) {
    const Mesh *mesh = matrix->mesh;
    for (int j = 0; j < matrix->my_cols; j++) {
        double *column = matrix_column(matrix, j);
        const int first = axis_count(mesh->rows, axis_global(mesh->cols, j) + 1);
        for (int i = first; i < matrix->my_rows; i++)
            column[i] = 0;
    }
}

void matrix_put_column(Matrix *matrix, int col, int n_rows, const double *values) {
    const Mesh *mesh = matrix->mesh;
    if (!axis_owns(mesh->cols, col))
        return;
    double *column = matrix_column(matrix, axis_count(mesh->cols, col));
    for (int i = 0, end = axis_count(mesh->rows, n_rows); i < end; i++)
        column[i] = values[axis_global(mesh->rows, i)];
}

void matrix_put(Matrix *matrix, int row, int col, double value) {
    double *entry = matrix_entry(matrix, row, col);
    if (entry)
        *entry = value;
}

void matrix_get_columns(const Matrix *matrix, Span rows, const int *cols, int n_cols, double *out) {
    const Mesh *mesh = matrix->mesh;
    const int first = axis_count(mesh->rows, (int)rows.first);
    const int end = axis_count(mesh->rows, (int)(rows.first + rows.count));
    memset(out, 0, (size_t)(rows.count * n_cols) * sizeof *out);
    for (int k = 0; k < n_cols; k++) {
        if (!axis_owns(mesh->cols, cols[k]))
            continue;
        const double *column = matrix_column(matrix, axis_count(mesh->cols, cols[k]));
        for (int i = first; i < end; i++)
            out[k * rows.count + axis_global(mesh->rows, i) - rows.first] = column[i];
    }
    mesh_sum(mesh, out, rows.count * n_cols);
}

double matrix_own_part(const Matrix *matrix, int row, int col) {
    const double *entry = row < matrix->rows ? matrix_entry(matrix, row, col) : NULL;
    return entry ? *entry : 0;
}

void matrix_get_row(const Matrix *matrix, int row, double *out) {
    for (int col = 0; col < matrix->cols; col++)
        out[col] = matrix_own_part(matrix, row, col);
    mesh_sum(matrix->mesh, out, matrix->cols);
}

void matrix_get_diagonal(const Matrix *matrix, int below, int count, double *out) {
    for (int k = 0; k < count; k++)
        out[k] = matrix_own_part(matrix, below + k, k);
    mesh_sum(matrix->mesh, out, count);
}

/* One row of the grid at a time, so that no norm is squared and none can overflow. */
void matrix_column_norms(const Matrix *matrix, Span rows, double *norms) {
    const Mesh *mesh = matrix->mesh;
    const int first = axis_count(mesh->rows, (int)rows.first);
    const int count = axis_count(mesh->rows, (int)(rows.first + rows.count)) - first;
    const size_t bytes = (size_t)matrix->cols * sizeof *norms;
    double *parts = matrix->work;
    memset(norms, 0, bytes);
    for (int owner = 0; owner < mesh->rows.n_owners; owner++) {
        memset(parts, 0, bytes);
        for (int j = 0; owner == mesh->rows.me && j < matrix->my_cols; j++)
            parts[axis_global(mesh->cols, j)] =
                cblas_dnrm2(count, matrix_column(matrix, j) + first, 1);
        mesh_sum(mesh, parts, matrix->cols);
        for (int col = 0; col < matrix->cols; col++)
            norms[col] = hypot(norms[col], parts[col]);
    }
    mesh_follow(mesh, norms, bytes);
}

void matrix_copy_rows(const Matrix *from, int from_row, Matrix *to, int to_row, int n_rows,
                      int col) {
    const int n_cols = from->cols - col;
    const double one = 1, zero = 0;
    pdgeadd_("N", &n_rows, &n_cols, &one, AT(from, from_row, col), &zero, AT(to, to_row, col));
}

marlik_status matrix_qr(Matrix *matrix, int n_rows, int col, int n_cols) {
    int info = 0;
    pdgeqrf_(&n_rows, &n_cols, AT(matrix, 0, col), matrix->tau, matrix->work, &matrix->n_work,
             &info);
    return info == 0 ? MARLIK_OK : MARLIK_LAPACK_FAILED;
}

/* pdormqr would apply its first block one reflector at a time. */
void matrix_reflect_rest(Matrix *matrix, int n_rows, int col, int n_cols) {
    const int n_rest = matrix->cols - col - n_cols;
    if (n_rest == 0)
        return;
    double *block = matrix->work, *work = block + (ptrdiff_t)GROUP_BLOCK * GROUP_BLOCK;
    pdlarft_("F", "C", &n_rows, &n_cols, AT(matrix, 0, col), matrix->tau, block, work, 1, 1);
    pdlarfb_("L", "T", "F", "C", &n_rows, &n_rest, &n_cols, AT(matrix, 0, col), block,
             AT(matrix, 0, col + n_cols), work, 1, 1, 1, 1);
}

void matrix_solve(const Matrix *triangle, const char *transpose, int order, Matrix *target,
                  Span cols) {
    pdtrsm_("L", "U", transpose, "N", &order, &(int){(int)cols.count}, &(double){1},
            AT(triangle, 0, 0), AT(target, 0, (int)cols.first));
}
