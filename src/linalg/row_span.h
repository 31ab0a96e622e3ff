/* More functions than rows. The rows of Phi span only N of the M directions: Phi = Psi V', with V
 * (M x N) orthonormal. A prior N(0, I / alpha) looks the same in any orthonormal frame, so the N
 * features psi = V'phi have the same evidence under any row weights, and w = V w_psi. The other
 * directions keep their prior, which adds lack(x) / alpha to a prediction's variance, with
 * lack = |phi - V psi|^2, the Nystrom residual. */
#pragma once

#include "base/pool.h"
#include "linalg/rates.h"

typedef struct {
    int n_basis, rank;
    const double *scales; /* [n_basis], by which phi is first multiplied; or NULL */
    double *v;            /* [n_basis x rank] */
} RowSpan;

/* An empty span with room for max_rank <= n_basis directions. Check the pool afterwards. */
RowSpan row_span_new(Pool *pool, int n_basis, int max_rank);

/* Spans the rows of phi (n_rows <= n_basis), and writes their features (n_rows x n_rows) to psi,
 * which may be phi itself. Small columns keep their relative accuracy. */
marlik_status row_span_compress(RowSpan *self, const double *phi, int n_rows, int64_t ld,
                                double *psi, int64_t ld_psi);

/* The same features alone, in half the time. Both leading dimensions are n_rows. */
marlik_status row_span_features(RowSpan *room, const double *phi, int n_rows, double *psi);

/* The features psi (n_rows x rank) of any rows phi. Unless `lack` is NULL, it gets each row's
 * Nystrom residual. phi is destroyed if there is a `lack`, or if there are scales. */
void row_span_project(const RowSpan *self, double *phi, int n_rows, int ld, double *psi, int ld_psi,
                      double *lack);

/* The weights [n_basis] of phi, from those [rank] of psi. */
void row_span_expand(const RowSpan *self, const double *compressed, double *weights);

/* `wider`, from the pool, keeps the features of `self` and adds one for each new row, up to
 * n_basis in all. The old rows' new features are 0. */
marlik_status row_span_extend(Pool *pool, const RowSpan *self, const double *phi, int n_rows,
                              int64_t ld, RowSpan *wider);

/* The rough cost of row_span_compress. */
static inline double row_span_seconds(double n_basis, double n_rows) {
    return 8 * n_basis * n_rows * n_rows / PEAK_RATE;
}
