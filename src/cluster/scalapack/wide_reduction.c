#include "cluster/scalapack/wide_reduction.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/scalapack/jacobi.h"
#include "cluster/scalapack/scalapack.h"
#include "cluster/scalapack/wide_rank.h"
#include "linalg/rank.h"

static int larger_first(const void *left, const void *right, void *norms) {
    const int a = *(const int *)left, b = *(const int *)right;
    const double *norm = norms;
    return norm[a] == norm[b] ? a - b : norm[a] > norm[b] ? -1 : 1;
}

/* Fails if R is not finite. */
static marlik_status sort_columns(WideReduction *reduction) {
    const WideFactor *factor = reduction->factor;
    const int cols = wide_factor_cols(factor);
    matrix_column_norms(&factor->r, wide_factor_rows(factor), reduction->norms);
    for (int col = 0; col < factor->r.cols; col++)
        if (!isfinite(reduction->norms[col]))
            return MARLIK_NOT_FINITE;
    for (int j = 0; j < cols; j++)
        reduction->order[j] = factor->first + j;
    qsort_r(reduction->order, (size_t)cols, sizeof(int), larger_first, reduction->norms);
    return MARLIK_OK;
}

/* Copies the sorted columns of A times I - tau v v', through a buffer of GROUP_BLOCK of them. */
static void copy_sorted(const WideReduction *reduction, const double *v, double tau, double *buffer,
                        Matrix *to) {
    const WideFactor *factor = reduction->factor;
    const Span rows = wide_factor_rows(factor);
    const int height = (int)rows.count, cols = wide_factor_cols(factor);
    for (int first = 0; first < cols; first += GROUP_BLOCK) {
        const int count = MIN(GROUP_BLOCK, cols - first);
        matrix_get_columns(&factor->r, rows, reduction->order + first, count, buffer);
        if (!axis_owns(to->mesh->cols, first))
            continue;
        (void)LAPACKE_dlarfx_work(LAPACK_COL_MAJOR, 'L', height, count, v, tau, buffer, height,
                                  to->work);
        for (int k = 0; k < count; k++)
            matrix_put_column(to, first + k, height, buffer + (int64_t)k * height);
    }
}

/* pdgebrd makes an upper bidiagonal only of a tall matrix, and [b A] may be wide. So b is reflected
 * here, and A, widened with zeros, gets the lower bidiagonal form that continues the chain. */
static marlik_status bidiagonalise(Pool *pool, WideReduction *reduction) {
    const Matrix *r = &reduction->factor->r;
    const Mesh *mesh = r->mesh;
    const Span rows = wide_factor_rows(reduction->factor);
    const int height = (int)rows.count;
    const int width = MAX(wide_factor_cols(reduction->factor), height + 1);
    Matrix *a = &reduction->reflectors;
    *a = matrix_new(pool, mesh, height, width);
    double *unused = POOL_NEW(pool, double, 3 * (int64_t)width);
    double *buffer = POOL_NEW(pool, double, rows.count *GROUP_BLOCK);
    double *v = POOL_NEW(pool, double, height + 1), tau = 0;
    PASS_ALLOCATED(mesh, pool);

    matrix_get_columns(r, rows, &(int){r->cols - 1}, 1, v);
    reduction->diagonal[0] = v[0];
    PASS_LAPACK(LAPACKE_dlarfg_work(height, reduction->diagonal, v + 1, 1, &tau));
    v[0] = 1;
    copy_sorted(reduction, v, tau, buffer, a);

    int info = 0;
    pdgebrd_(&height, &width, AT(a, 0, 0), unused, unused + width, unused + 2 * width, a->tau,
             a->work, &a->n_work, &info);
    PASS_LAPACK(info);
    matrix_get_diagonal(a, 0, reduction->spectrum.length, reduction->coupling);
    matrix_get_diagonal(a, 1, reduction->spectrum.length, reduction->diagonal + 1);
    return MARLIK_OK;
}

/* Rounding error in a large column could pass for a small singular value, so it is cut away first.
 * That also grades the rows, after which Jacobi's method needs few sweeps. */
static marlik_status diagonalise(WideReduction *reduction, const Mesh *line) {
    LOCAL_POOL pool = {0};
    const int height = (int)wide_factor_rows(reduction->factor).count;
    WideSystem system;
    PASS(wide_system_of(&pool, reduction->factor, line, true, &system));
    const int rank = MAX(system.rows, 1); /* a row of zeros stands for none */
    PASS(jacobi_orthogonalise(&pool, &system.a, rank, reduction->coupling));
    matrix_get_columns(&system.a, (Span){0, height}, &system.cols, 1, reduction->diagonal + 1);
    const double *unreached = reduction->diagonal + 1 + rank;
    reduction->spectrum.rest += cblas_ddot(height - rank, unreached, 1, unreached, 1);
    reduction->spectrum.length = rank;
    reduction->spectrum.kind = SPECTRUM_SINGULAR;
    return MARLIK_OK;
}

/* Whether rounding errors in the large columns could hide a small one that the prior still lets the
 * fit use. Only raw inputs make columns so unequal. */
static bool is_graded(const WideReduction *reduction) {
    const WideFactor *factor = reduction->factor;
    const Model *model = &factor->source.job->grid.models[factor->source.model];
    return spec_is_raw(&model->spec) &&
           sizes_differ(reduction->norms + factor->first, wide_factor_cols(factor));
}

marlik_status wide_reduction_create(Pool *pool, const WideFactor *factor, const Mesh *line,
                                    WideReduction *reduction) {
    const int length = (int)wide_factor_rows(factor).count;
    double *diagonal = POOL_NEW(pool, double, length + 1),
           *coupling = POOL_NEW(pool, double, length);
    *reduction = (WideReduction){
        .factor = factor,
        .order = POOL_NEW(pool, int, wide_factor_cols(factor)),
        .norms = POOL_NEW(pool, double, factor->r.cols),
        .diagonal = diagonal,
        .coupling = coupling,
        .spectrum = {SPECTRUM_CHAIN, length, diagonal, coupling, factor->totals, factor->rest},
        .spectrum_work = spectrum_work_new(pool, length),
    };
    PASS_ALLOCATED(factor->r.mesh, pool);
    PASS(sort_columns(reduction));
    if (length == 0)
        return MARLIK_OK;
    return is_graded(reduction) ? diagonalise(reduction, line) : bidiagonalise(pool, reduction);
}

/* Each row of Y solves the bidiagonal problem for one lambda. The weights are the rows of Y P'. */
static marlik_status chain_weights(const WideReduction *reduction, int count, const double *lambdas,
                                   double *const *weights) {
    LOCAL_POOL pool = {0};
    const WideFactor *factor = reduction->factor;
    const Matrix *a = &reduction->reflectors;
    Matrix y = matrix_new(&pool, a->mesh, count, a->cols);
    double *row = POOL_NEW(&pool, double, a->cols);
    PASS_ALLOCATED(a->mesh, &pool);
    for (int k = 0; k < count; k++) {
        chain_solve(&reduction->spectrum, lambdas[k], row, reduction->spectrum_work);
        for (int j = 0; j < reduction->spectrum.length; j++)
            matrix_put(&y, k, j, row[j]);
    }
    int info = 0;
    pdormbr_("P", "R", "T", &count, &a->cols, &a->rows, AT(a, 0, 0), a->tau, AT(&y, 0, 0), y.work,
             &y.n_work, &info, 1, 1, 1);
    PASS_LAPACK(info);
    for (int k = 0; k < count; k++) {
        matrix_get_row(&y, k, row);
        for (int j = 0; j < wide_factor_cols(factor); j++)
            wide_factor_weights(factor, weights[k])[reduction->order[j]] = row[j];
    }
    return MARLIK_OK;
}

/* Singular vectors would lose the tiny weights of huge columns, so each lambda gets a QR. */
static marlik_status graded_weights(const WideFactor *factor, int count, const double *lambdas,
                                    double *const *weights) {
    LOCAL_POOL pool = {0};
    const Matrix *r = &factor->r;
    WideFactor copy = *factor;
    copy.r = matrix_new(&pool, r->mesh, r->rows, r->cols);
    PASS_ALLOCATED(r->mesh, &pool);
    for (int k = 0; k < count; k++) {
        if (isinf(lambdas[k]))
            continue;
        memcpy(copy.r.values, r->values, (size_t)r->ld * (size_t)r->my_cols * sizeof(double));
        PASS(wide_factor_penalise(&copy, lambdas[k]));
        wide_factor_solve(&copy, weights[k]);
    }
    return MARLIK_OK;
}

marlik_status wide_reduction_weights(const WideReduction *reduction, int count,
                                     const double *lambdas, double *const *weights) {
    if (reduction->spectrum.kind == SPECTRUM_SINGULAR)
        PASS(graded_weights(reduction->factor, count, lambdas, weights));
    else if (reduction->spectrum.length > 0)
        PASS(chain_weights(reduction, count, lambdas, weights));
    for (int k = 0; k < count; k++)
        wide_factor_set_intercept(reduction->factor, weights[k]);
    return MARLIK_OK;
}
