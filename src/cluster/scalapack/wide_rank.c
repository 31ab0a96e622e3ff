#include "cluster/scalapack/wide_rank.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "cluster/scalapack/scalapack.h"
#include "linalg/rank.h"

static double size_at(const WideSystem *system, int position) {
    return system->sizes[system->column[position]];
}

/* Each column of A is divided by its size. */
static void load(WideSystem *system, const WideFactor *factor) {
    matrix_column_norms(&factor->r, (Span){0, factor->height}, system->sizes);
    system->sizes[factor->r.cols - 1] = 1; /* b stays as it is */
    for (int j = 0; j <= system->cols; j++)
        system->column[j] = factor->first + j;
    FOR_PARTS (part, ((Span){0, system->cols + 1}), GROUP_BLOCK) {
        matrix_get_columns(&factor->r, wide_factor_rows(factor), system->column + part.first,
                           (int)part.count, system->buffer);
        for (int j = (int)part.first; j < part.first + part.count; j++) {
            const double *from = system->buffer + (j - part.first) * system->rows;
            double *to = matrix_entry(&system->a, 0, j);
            for (int i = 0; to && size_at(system, j) > 0 && i < system->rows; i++)
                to[i] = from[i] / size_at(system, j);
        }
    }
}

/* Whether A is a triangle whose least singular value is well above the noise, by Hager's estimate
 * of the norm of its inverse. `probe` is a column to work in. */
static bool is_plainly_regular(const WideSystem *system, Matrix *probe, int *signs) {
    const int n = system->cols;
    double *x = system->buffer, inverse_norm = 0;
    int request = 0, saved[3] = {0};
    if (system->rows < n)
        return false;
    const double limit = 1 / (10 * sqrt(n) * system->noise);
    for (;;) {
        (void)LAPACKE_dlacn2_work(n, x + n, x, signs, &inverse_norm, &request, saved);
        request = inverse_norm < limit ? request : -1;
        mesh_follow(probe->mesh, &request, sizeof request);
        if (request <= 0)
            return request == 0;
        matrix_put_column(probe, 0, n, x);
        matrix_solve(&system->a, request == 1 ? "N" : "T", n, probe, (Span){0, 1});
        matrix_get_columns(probe, (Span){0, n}, &(int){0}, 1, x);
        for (int i = 0; i < n; i++)
            if (!isfinite(x[i]))
                return false;
    }
}

typedef struct {
    double remainder;
    int position;
} Pivot; /* as MPI_DOUBLE_INT */

/* Applies the reflector v, which starts at row k - 1, to the columns from k on. Returns the column
 * with the largest norm from row k down. With `by_size`, norms are weighed by the columns' sizes,
 * and a remainder that is only rounding noise is cleared. */
static Pivot reflect_and_choose(WideSystem *system, int k, const double *v, double tau,
                                bool by_size) {
    const Mesh *mesh = system->a.mesh;
    const int height = system->rows - k;
    Pivot pivot = {0, -1};
    for (int j = axis_count(mesh->cols, k); j < system->a.my_cols; j++) {
        const int position = axis_global(mesh->cols, j);
        double *rest = matrix_column(&system->a, j) + k;
        if (tau != 0)
            cblas_daxpy(height + 1, -tau * cblas_ddot(height + 1, v, 1, rest - 1, 1), v, 1,
                        rest - 1, 1);
        if (position == system->cols)
            continue;
        const double norm = sqrt(cblas_ddot(height, rest, 1, rest, 1));
        const double remainder = by_size ? norm * size_at(system, position) : norm;
        if (norm > system->noise && remainder > pivot.remainder)
            pivot = (Pivot){remainder, position};
        else if (norm <= system->noise && by_size)
            memset(rest, 0, (size_t)height * sizeof *rest);
    }
    MPI_CHECK(MPI_Allreduce(MPI_IN_PLACE, &pivot, 1, MPI_DOUBLE_INT, MPI_MAXLOC, mesh->comm));
    return pivot;
}

/* Pivoted QR that stops at the noise, and leaves an upper trapezoid of full row rank. */
static marlik_status triangulate(WideSystem *system, bool by_size) {
    const int rows = system->rows;
    double *chosen = system->buffer, *displaced = chosen + rows, *v = displaced + rows, tau = 0;
    for (int k = 0;; k++) {
        const Pivot pivot = reflect_and_choose(system, k, v, tau, by_size);
        if (pivot.position < 0) {
            system->rows = k;
            return MARLIK_OK;
        }
        matrix_get_columns(&system->a, (Span){0, rows}, (int[]){pivot.position, k}, 2, chosen);
        memcpy(v, chosen + k, (size_t)(rows - k) * sizeof *v);
        memset(chosen + k + 1, 0, (size_t)(rows - k - 1) * sizeof *chosen);
        PASS_LAPACK(LAPACKE_dlarfg_work(rows - k, chosen + k, v + 1, 1, &tau));
        v[0] = 1;
        matrix_put_column(&system->a, pivot.position, rows, displaced);
        matrix_put_column(&system->a, k, rows, chosen);
        const int column = system->column[pivot.position];
        system->column[pivot.position] = system->column[k];
        system->column[k] = column;
    }
}

/* Gives the columns of A their sizes back, and clears the noise under its last row. */
static void unscale(WideSystem *system) {
    const Matrix *a = &system->a;
    for (int j = 0; j < axis_count(a->mesh->cols, system->cols); j++) {
        double *column = matrix_column(a, j);
        cblas_dscal(system->rows, size_at(system, axis_global(a->mesh->cols, j)), column, 1);
        memset(column + system->rows, 0, (size_t)(a->rows - system->rows) * sizeof *column);
    }
}

marlik_status wide_system_of(Pool *pool, const WideFactor *factor, const Mesh *line,
                             bool graded_rows, WideSystem *system) {
    const int rows = (int)wide_factor_rows(factor).count, cols = wide_factor_cols(factor);
    *system = (WideSystem){.a = matrix_new(pool, line, (int)round_up(rows, GROUP_BLOCK), cols + 1),
                           .rows = rows,
                           .cols = cols,
                           .column = POOL_NEW(pool, int, cols + 1),
                           .sizes = POOL_NEW(pool, double, factor->r.cols),
                           .noise = column_noise(factor->n_rows, cols),
                           .buffer = POOL_NEW(pool, double, (int64_t)GROUP_BLOCK * factor->r.cols)};
    Matrix probe = matrix_new(pool, line, cols, 1);
    int *signs = POOL_NEW(pool, int, cols);
    PASS_ALLOCATED(line, pool);
    load(system, factor);
    if (!is_plainly_regular(system, &probe, signs))
        PASS(triangulate(system, false));
    /* Pivots again by the columns' true sizes, so that each dependent column is expressed through
     * larger ones only. */
    if (graded_rows || (system->rows < cols && sizes_differ(system->sizes + factor->first, cols)))
        PASS(triangulate(system, true));
    unscale(system);
    return MARLIK_OK;
}

/* Replaces T by the Cholesky factor of I + K K', and z by (I + K K')^-1 z. */
static marlik_status solve_gram(WideSystem *system) {
    Matrix *a = &system->a;
    const int rank = system->rows, extra = system->cols - rank;
    pdsyrk_("U", "N", &rank, &extra, &(double){1}, AT(a, 0, rank), &(double){0}, AT(a, 0, 0));
    for (int j = 0; j < axis_count(a->mesh->cols, rank); j++)
        matrix_column(a, j)[axis_global(a->mesh->cols, j)] += 1;
    int info = 0;
    pdpotrf_("U", &rank, AT(a, 0, 0), &info, 1);
    PASS(mesh_agree(a->mesh, info == 0 ? MARLIK_OK : MARLIK_LAPACK_FAILED));
    matrix_solve(a, "T", rank, a, (Span){system->cols, 1});
    matrix_solve(a, "N", rank, a, (Span){system->cols, 1});
    return MARLIK_OK;
}

/* With A = T [I K], the solutions are w1 + K w2 = z = T^-1 b, and the least of them has
 * w2 = K'(I + K K')^-1 z. `weights` is by column of R. */
static marlik_status solve_least_norm(WideSystem *system, double *weights) {
    Matrix *a = &system->a;
    const MeshAxis axis = a->mesh->cols;
    const int rank = system->rows, cols = system->cols;
    double *z = system->buffer, *y = z + cols, *change = y + cols;
    matrix_solve(a, "N", rank, a, (Span){rank, cols + 1 - rank});
    matrix_get_columns(a, (Span){0, rank}, &cols, 1, z);
    memset(change, 0, (size_t)cols * sizeof *change);
    if (rank < cols) {
        PASS(solve_gram(system));
        matrix_get_columns(a, (Span){0, rank}, &cols, 1, y);
        for (int j = axis_count(axis, rank); j < axis_count(axis, cols); j++) {
            const double weight = cblas_ddot(rank, matrix_column(a, j), 1, y, 1);
            cblas_daxpy(rank, -weight, matrix_column(a, j), 1, change, 1);
            change[axis_global(axis, j)] = weight;
        }
        mesh_sum(a->mesh, change, cols);
    }
    for (int j = 0; j < cols; j++)
        weights[system->column[j]] = (j < rank ? z[j] : 0) + change[j];
    return MARLIK_OK;
}

marlik_status wide_least_squares(Pool *pool, const WideFactor *factor, const Mesh *line,
                                 double *weights) {
    WideSystem system = {0};
    if (wide_factor_rows(factor).count > 0)
        PASS(wide_system_of(pool, factor, line, false, &system));
    if (system.rows > 0)
        PASS(solve_least_norm(&system, wide_factor_weights(factor, weights)));
    wide_factor_set_intercept(factor, weights);
    return MARLIK_OK;
}
