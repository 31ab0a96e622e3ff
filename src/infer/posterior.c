#include "infer/posterior.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"
#include "linalg/dense.h"
#include "linalg/reduction.h"

Posterior posterior_shape(int n_basis, marlik_intercept intercept, const marlik_evidence *fit) {
    const int first_free = intercept == MARLIK_INTERCEPT_NONE;
    const int n_unpenalised = intercept == MARLIK_INTERCEPT_FLAT;
    return (Posterior){
        .n_weights = n_basis + 1,
        .first_free = first_free,
        .n_free = isinf(fit->alpha) ? n_unpenalised : n_basis + 1 - first_free,
        .beta = fit->beta,
        .boost = 1,
    };
}

double posterior_lambda_boost(const marlik_evidence *fit, int64_t n_rows, int n_free) {
    return fit->status == MARLIK_FIT_EXACT && n_rows < n_free ? 0x1p32 : 1;
}

/* With fewer rows than weights and almost no penalty, QR leaves errors near 1e-7 in the directions
 * that only the prior holds. One step on the normal equations removes them. */
static void refine_weights(const Problem *problem, double lambda, const double *root, int ld,
                           double *w, double *work) {
    const int cols = problem->cols;
    double *step = work, *residual = work + cols;
    memcpy(residual, problem->b, sizeof(double) * problem->rows);
    for (int64_t j = 0; j < cols; j++)
        cblas_daxpy((int)MIN(problem->rows, j + 2), -w[j], problem->a + j * problem->lda, 1,
                    residual, 1);
    for (int64_t j = 0; j < cols; j++)
        step[j] = cblas_ddot((int)MIN(problem->rows, j + 2), problem->a + j * problem->lda, 1,
                             residual, 1) -
                  lambda * w[j];
    cblas_dtrsv(CblasColMajor, CblasUpper, CblasTrans, CblasNonUnit, cols, root, ld, step, 1);
    cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, cols, root, ld, step, 1);
    cblas_daxpy(cols, 1, step, 1, w, 1);
}

typedef struct {
    FactorWork work;
    double *scratch;
} PosteriorWork;

static PosteriorWork allocate(Pool *pool, Pool *passing, Posterior *posterior) {
    const int64_t order = posterior->n_free + 1;
    posterior->weights = POOL_NEW(pool, double, posterior->n_weights);
    posterior->root = POOL_NEW(pool, double, order *order);
    return (PosteriorWork){factor_work_new(passing, (int)order),
                           pool_triangle(passing, order, order)};
}

void posterior_reserve(Pool *counter, int n_basis) {
    (void)allocate(counter, counter, &(Posterior){n_basis + 1, .n_free = n_basis + 1});
}

/* The ridge factor has one column more than the root, for the target. It is made in the root's own
 * memory, to spare a wide model a second matrix, and its columns are then closed up. */
static marlik_status fill_penalised(const Problem *problem, double lambda, bool refine,
                                    PosteriorWork *work, Posterior *posterior) {
    const int n = posterior->n_free, skip = n - problem->cols;
    double *z = posterior->root + (int64_t)skip * (n + 2), *w = posterior->weights + problem->first;
    PASS(ridge_by_factoring(problem, lambda, z, n + 1, w, work->scratch, &work->work));
    if (refine)
        refine_weights(problem, lambda, z, n + 1, w, work->scratch);
    for (int64_t j = 1; j < n; j++)
        memmove(posterior->root + j * n, posterior->root + j * (n + 1), sizeof(double) * n);
    return MARLIK_OK;
}

marlik_status posterior_create(Pool *pool, const Problem *problem, const marlik_evidence *fit,
                               Posterior *posterior) {
    *posterior = posterior_shape(problem->n_basis, problem->intercept, fit);
    const int64_t n = posterior->n_free;
    LOCAL_POOL passing = {0};
    PosteriorWork work = allocate(pool, &passing, posterior);
    PASS(pool_status(&passing));
    PASS(pool_status(pool));
    const double boost = posterior->boost =
        posterior_lambda_boost(fit, problem->factor->n_rows, (int)n);
    if (!isinf(fit->alpha))
        PASS(fill_penalised(problem, boost * fit->alpha / fit->beta, boost != 1, &work, posterior));
    if (problem->intercept == MARLIK_INTERCEPT_FLAT)
        for (int64_t j = 0; j < n; j++)
            posterior->root[j * n] = problem->factor->r[j * problem->lda];
    for (int64_t j = 0; boost != 1 && j < n; j++)
        cblas_dscal((int)j + 1, 1 / sqrt(boost), posterior->root + j * n, 1);
    problem_set_intercept(problem, posterior->weights);
    return MARLIK_OK;
}

void posterior_leverages(const Posterior *posterior, double *rows, int n_rows, int ld,
                         double *leverages) {
    const int n = posterior->n_free;
    memset(leverages, 0, sizeof(double) * n_rows);
    if (n == 0 || n_rows == 0)
        return;
    rows += (int64_t)posterior->first_free * ld;
    dense_divide(dense_of(rows, n_rows, n, ld), dense_upper(posterior->root, n, n));
    for (int64_t j = 0; j < n; j++)
        for (int i = 0; i < n_rows; i++)
            leverages[i] += square(rows[j * ld + i]);
}

void posterior_covariance(const Posterior *posterior, double *covariance) {
    const int n = posterior->n_free, ld = posterior->n_weights;
    memset(covariance, 0, sizeof(double) * ld * ld);
    if (n == 0)
        return;
    double *block = covariance + (int64_t)posterior->first_free * (ld + 1);
    dense_invert(dense_upper(block, n, ld), dense_upper(posterior->root, n, n));
    dense_square_in_place(block, n, ld, 1 / posterior->beta);
    dense_mirror(block, n, ld);
}

/* The factor holds the new root, and in its corner what the new rows add to the misfit. */
static double evidence_gain(const Posterior *prior, const Factor *factor, int n_rows) {
    const int64_t n = prior->n_free;
    const double misfit = square(factor->r[n * (n + 2)]);
    double gain = (n_rows * log(prior->beta / (2 * M_PI)) - prior->beta * misfit) / 2;
    for (int64_t j = 0; j < n; j++)
        gain -= log(fabs(factor->r[j * (n + 2)] / prior->root[j * (n + 1)]));
    return gain;
}

/* The prior is the rows [T, T m], so this is one more step of QR. It solves for the change in the
 * mean, whose right-hand side is 0 on T's rows and the residual on the new ones. */
marlik_status posterior_add_rows(Posterior *posterior, double *rows, int n_rows, int ld,
                                 double *log_evidence) {
    if (n_rows == 0)
        return MARLIK_OK;
    const int n = posterior->n_free;
    LOCAL_POOL pool = {0};
    Factor factor = factor_new(&pool, n + 1);
    FactorWork work = factor_work_new(&pool, n + 1);
    PASS(pool_status(&pool));
    double *weights = posterior->weights + posterior->first_free;
    double *free_rows = rows + (int64_t)posterior->first_free * ld;
    double *target = rows + (int64_t)posterior->n_weights * ld;
    cblas_dgemv(CblasColMajor, CblasNoTrans, n_rows, n, -1, free_rows, ld, weights, 1, 1, target,
                1);
    memmove(free_rows + (int64_t)n * ld, target, sizeof(double) * n_rows);

    PASS_LAPACK(
        LAPACKE_dlacpy_work(LAPACK_COL_MAJOR, 'U', n, n, posterior->root, n, factor.r, n + 1));
    factor.n_rows = n + 1;
    PASS(factor_add_rows(&factor, free_rows, n_rows, ld, &work));
    if (log_evidence)
        *log_evidence += evidence_gain(posterior, &factor, n_rows);
    PASS_LAPACK(
        LAPACKE_dlacpy_work(LAPACK_COL_MAJOR, 'U', n, n, factor.r, n + 1, posterior->root, n));

    double *change = factor.r + (int64_t)n * (n + 1);
    cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, n, factor.r, n + 1, change,
                1);
    cblas_daxpy(n, 1, change, 1, weights, 1);
    return MARLIK_OK;
}
