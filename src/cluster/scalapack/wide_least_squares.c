#include "cluster/scalapack/wide_least_squares.h"

#include <cblas.h>
#include <string.h>

#include "base/status.h"
#include "cluster/scalapack/scalapack.h"
#include "cluster/scalapack/wide_rank.h"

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
