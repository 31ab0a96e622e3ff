#include "linalg/gram_root.h"

#include <cblas.h>
#include <string.h>

#include "linalg/dense.h"
#include "linalg/triangle.h"

/* The Cholesky factor after scaling the columns to a norm of 1. A column of zeros is replaced by
 * one that is orthogonal to the others. */
static bool scaled_cholesky(Factor *gram, double *norms) {
    const int order = gram->order;
    for (int64_t j = 0; j < order; j++) {
        double *column = gram->r + j * order;
        norms[j] = sqrt(column[j]);
        for (int64_t i = 0; i <= j; i++)
            column[i] = norms[i] == 0 || norms[j] == 0 ? i == j : column[i] / (norms[i] * norms[j]);
    }
    return dense_cholesky(dense_upper(gram->r, order, order));
}

/* With U the scaled factor under that penalty, and errors e in the entries of U'U:
 *
 *   ln det moves by about e sqrt(M) / the least eigenvalue,
 *   n ln(residual sum) by about e n |U^-1 (0, ..., 0, 1)|^2. */
bool gram_serves_penalty(Factor *gram, int64_t n_blocks, double lambda, double *work) {
    const int order = gram->order;
    const double n = (double)gram->n_rows;
    for (int64_t j = 1; j + 1 < order; j++)
        gram->r[j * (order + 1)] += lambda;
    if (!scaled_cholesky(gram, work))
        return false;
    const double of_determinant =
        sqrt(order) / smallest_eigenvalue(gram->r, order - 1, order, work);
    memset(work, 0, sizeof *work * order);
    work[order - 1] = 1;
    cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, order, gram->r, order, work,
                1);
    const double of_residuals = n * cblas_ddot(order, work, 1, work, 1);
    return gram_entry_error((double)n_blocks) * (of_determinant + of_residuals) <
           fmax(PENALISED_TOLERANCE, 1e-8 * n);
}

bool factor_from_gram(Factor *gram, int64_t n_blocks, bool trusts, double *work) {
    const int order = gram->order;
    double *u = gram->r, *norms = work + order;
    if (!scaled_cholesky(gram, norms))
        return false;
    const double limit = gram_condition_limit((double)gram->n_rows, (double)n_blocks);
    if (!trusts && !(largest_eigenvalue(u, order, order, work) <
                     limit * smallest_eigenvalue(u, order, order, work)))
        return false;
    for (int64_t j = 0; j < order; j++)
        cblas_dscal((int)j + 1, norms[j], u + j * order, 1);
    return true;
}
