/* Householder QR of Phi'. With its rows sorted by size and its columns pivoted, each row's error is
 * small beside that row (Cox and Higham 1998). */
#include "linalg/row_span.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"
#include "linalg/dense.h"
#include "linalg/rank.h"

enum { PANEL = 64 };
#define MAX_UNPIVOTED_RATIO 100.0

typedef struct {
    ColumnNorm *functions; /* [n_basis] */
    int *pivots;           /* [rank], from 1 */
    double *tau, *column, *lapack;
    int n_lapack;
} SpanWork;

static SpanWork span_work_new(Pool *pool, int n_basis, int rank) {
    const int n_lapack = (PANEL + 2) * (rank + 1);
    return (SpanWork){POOL_NEW(pool, ColumnNorm, n_basis), POOL_NEW(pool, int, rank),
                      POOL_NEW(pool, double, rank),        POOL_NEW(pool, double, n_basis),
                      POOL_NEW(pool, double, n_lapack),    n_lapack};
}

RowSpan row_span_new(Pool *pool, int n_basis, int max_rank) {
    return (RowSpan){.n_basis = n_basis, .v = POOL_NEW(pool, double, (int64_t)n_basis *max_rank)};
}

static double scale_of(const RowSpan *self, int64_t function) {
    return self->scales ? self->scales[function] : 1;
}

/* Pivoting runs at half the speed, and only functions of very different sizes need it. A linear job
 * of 1,000 x 8,000 gains 1.7 times without it. */
static marlik_status factor_sorted(RowSpan *self, SpanWork *work) {
    const int m = self->n_basis, n = self->rank;
    int last = m - 1;
    while (last > 0 && work->functions[last].norm == 0)
        last--;
    if (work->functions[0].norm > MAX_UNPIVOTED_RATIO * work->functions[last].norm) {
        PASS_LAPACK(LAPACKE_dgeqp3_work(LAPACK_COL_MAJOR, m, n, self->v, m, work->pivots, work->tau,
                                        work->lapack, work->n_lapack));
        return MARLIK_OK;
    }
    for (int i = 0; i < n; i++)
        work->pivots[i] = i + 1;
    PASS_LAPACK(LAPACKE_dgeqrf_work(LAPACK_COL_MAJOR, m, n, self->v, m, work->tau, work->lapack,
                                    work->n_lapack));
    return MARLIK_OK;
}

static marlik_status compress(RowSpan *self, const double *phi, int n_rows, int64_t ld, double *psi,
                              int64_t ld_psi, bool forms_span) {
    const int m = self->n_basis, n = self->rank = n_rows;
    LOCAL_POOL pool = {0};
    SpanWork work = span_work_new(&pool, m, n);
    PASS(pool_status(&pool));
    for (int j = 0; j < m; j++)
        work.functions[j] = (ColumnNorm){scale_of(self, j) * cblas_dnrm2(n, phi + j * ld, 1), j};
    sort_by_norm(work.functions, m);
    FOR_PARTS (band, ((Span){0, m}), PANEL)
        for (int64_t i = 0; i < n; i++)
            for (int64_t j = band.first; j < band.first + band.count; j++) {
                const int from = work.functions[j].index;
                self->v[i * m + j] = scale_of(self, from) * phi[from * ld + i];
            }
    PASS(factor_sorted(self, &work));
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < n; i++)
            psi[j * ld_psi + work.pivots[i] - 1] = j <= i ? self->v[i * m + j] : 0;
    if (!forms_span)
        return MARLIK_OK;
    PASS_LAPACK(LAPACKE_dorgqr_work(LAPACK_COL_MAJOR, m, n, n, self->v, m, work.tau, work.lapack,
                                    work.n_lapack));
    for (int64_t i = 0; i < n; i++) {
        memcpy(work.column, self->v + i * m, sizeof(double) * m);
        for (int j = 0; j < m; j++)
            self->v[i * m + work.functions[j].index] = work.column[j];
    }
    return MARLIK_OK;
}

marlik_status row_span_compress(RowSpan *self, const double *phi, int n_rows, int64_t ld,
                                double *psi, int64_t ld_psi) {
    return compress(self, phi, n_rows, ld, psi, ld_psi, true);
}

marlik_status row_span_features(RowSpan *room, const double *phi, int n_rows, double *psi) {
    return compress(room, phi, n_rows, n_rows, psi, n_rows, false);
}

/* |phi|^2 - |psi|^2 would leave rounding error at a training row, where the lack is 0. */
void row_span_project(const RowSpan *self, double *phi, int n_rows, int ld, double *psi, int ld_psi,
                      double *lack) {
    const int m = self->n_basis;
    for (int64_t j = 0; self->scales && j < m; j++)
        cblas_dscal(n_rows, self->scales[j], phi + j * ld, 1);
    const Dense rows = dense_of(phi, n_rows, m, ld), v = dense_of(self->v, m, self->rank, m);
    const Dense features = dense_of(psi, n_rows, self->rank, ld_psi);
    dense_multiply(features, DENSE_SET, 1, rows, v);
    if (!lack)
        return;
    dense_multiply(rows, DENSE_ADD, -1, features, dense_transposed(v));
    memset(lack, 0, sizeof(double) * n_rows);
    for (int64_t j = 0; j < m; j++)
        for (int i = 0; i < n_rows; i++)
            lack[i] += square(phi[j * ld + i]);
}

void row_span_expand(const RowSpan *self, const double *compressed, double *weights) {
    const int m = self->n_basis;
    cblas_dgemv(CblasColMajor, CblasNoTrans, m, self->rank, 1, self->v, m, compressed, 1, 0,
                weights, 1);
    for (int j = 0; self->scales && j < m; j++)
        weights[j] *= self->scales[j];
}

/* The first columns of the Q of [V Phi'] are those of V up to sign, and the rest are orthogonal to
 * them even if a new row adds nothing. */
marlik_status row_span_extend(Pool *pool, const RowSpan *self, const double *phi, int n_rows,
                              int64_t ld, RowSpan *wider) {
    const int m = self->n_basis, n = self->rank + MIN(n_rows, m - self->rank);
    *wider = row_span_new(pool, m, n);
    wider->rank = n;
    wider->scales = self->scales;
    LOCAL_POOL scratch = {0};
    SpanWork work = span_work_new(&scratch, 0, n);
    PASS(pool_status(pool));
    PASS(pool_status(&scratch));
    const size_t old_bytes = sizeof(double) * m * self->rank;
    memcpy(wider->v, self->v, old_bytes);
    for (int64_t j = 0; j < m; j++)
        for (int64_t i = self->rank; i < n; i++)
            wider->v[i * m + j] = scale_of(self, j) * phi[j * ld + i - self->rank];
    PASS_LAPACK(LAPACKE_dgeqrf_work(LAPACK_COL_MAJOR, m, n, wider->v, m, work.tau, work.lapack,
                                    work.n_lapack));
    PASS_LAPACK(LAPACKE_dorgqr_work(LAPACK_COL_MAJOR, m, n, n, wider->v, m, work.tau, work.lapack,
                                    work.n_lapack));
    memcpy(wider->v, self->v, old_bytes);
    return MARLIK_OK;
}
