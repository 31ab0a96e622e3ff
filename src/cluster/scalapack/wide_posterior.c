#include "cluster/scalapack/wide_posterior.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "cluster/scalapack/scalapack.h"
#include "infer/posterior.h"

void wide_posterior_free(WidePosterior *posterior) {
    pool_release(&posterior->pool);
    *posterior = (WidePosterior){0};
}

static bool find_root(WidePosterior *posterior, const Mesh *mesh, const Job *job,
                      const ColumnRequest *request, Error *error) {
    wide_posterior_free(posterior);
    const marlik_evidence *fit = &request->fit;
    WideFactor *factor = &posterior->factor;
    const WideRows source = wide_rows_of(mesh, job, request->model, FULL_DATA, !isinf(fit->alpha));
    posterior->buffer =
        POOL_NEW(&posterior->pool, double, (int64_t)GROUP_BLOCK *columns_order(source.columns));
    TRY(wide_factor_create(&posterior->pool, &source, factor, error));
    const int n_free = columns_weighted(source.columns);
    TRY(succeeded(wide_factor_penalise(factor, posterior_lambda(fit, factor->n_rows, n_free)),
                  error));
    const double boost = posterior_lambda_boost(fit, factor->n_rows, n_free);
    for (int j = 0; boost != 1 && j < factor->r.my_cols; j++)
        cblas_dscal(factor->r.my_rows, 1 / sqrt(boost), matrix_column(&factor->r, j), 1);
    posterior->matrix = MATRIX_ROOT;
    posterior->ready = true;
    return true;
}

/* Turns T into the upper triangle of (T'T)^-1, where it stands. */
static marlik_status invert(WidePosterior *posterior) {
    Matrix *r = &posterior->factor.r;
    int info = 0;
    pdpotri_("U", &(int){r->cols - 1}, AT(r, 0, 0), &info, 1);
    posterior->matrix = MATRIX_COVARIANCE;
    posterior->ready = mesh_agree(r->mesh, info ? MARLIK_LAPACK_FAILED : MARLIK_OK) == MARLIK_OK;
    return posterior->ready ? MARLIK_OK : MARLIK_LAPACK_FAILED;
}

/* Every rank gets columns of the leading upper triangle of this order, mirrored if `symmetric`. */
static void get_columns(const Matrix *r, int order, Span span, bool symmetric, double *out) {
    memset(out, 0, (size_t)(order * span.count) * sizeof *out);
    for (int k = 0; k < span.count; k++) {
        const int col = (int)span.first + k;
        for (int row = 0; row < (symmetric ? order : col + 1); row++)
            out[(int64_t)k * order + row] = matrix_own_part(r, MIN(row, col), MAX(row, col));
    }
    mesh_sum(r->mesh, out, order * span.count);
}

/* The covariance has a row and a column of zeros for each weight that is not free. */
static void copy_columns(WidePosterior *posterior, const ColumnRequest *request, double *columns) {
    const WideRows *source = &posterior->factor.source;
    const bool covariance = request->matrix == MATRIX_COVARIANCE;
    const int n_free = columns_weighted(source->columns);
    const int first_free = covariance && !source->columns.constant;
    const int64_t height =
        covariance ? source->job->grid.models[source->model].n_basis + 1 : n_free;
    const double divisor = covariance ? request->fit.beta : 1;
    const Span span = {request->span.first - first_free, request->span.count};
    if (columns)
        memset(columns, 0, (size_t)(height * span.count) * sizeof *columns);

    const int64_t first = MAX(span.first, 0), end = MIN(span.first + span.count, n_free);
    FOR_PARTS (part, ((Span){first, end - first}), GROUP_BLOCK) {
        get_columns(&posterior->factor.r, n_free, part, covariance, posterior->buffer);
        for (int64_t k = 0; columns && k < part.count; k++)
            for (int row = 0; row < n_free; row++)
                columns[(part.first - span.first + k) * height + first_free + row] =
                    posterior->buffer[k * n_free + row] / divisor;
    }
}

bool wide_posterior_read(WidePosterior *posterior, const Mesh *mesh, const Job *job,
                         const ColumnRequest *request, double *columns, Error *error) {
    const bool usable = posterior->ready && posterior->factor.source.model == request->model &&
                        (posterior->matrix == MATRIX_ROOT || request->matrix != MATRIX_ROOT);
    if (!usable)
        TRY(find_root(posterior, mesh, job, request, error));
    if (posterior->matrix != request->matrix)
        TRY(succeeded(invert(posterior), error));
    copy_columns(posterior, request, columns);
    return true;
}
