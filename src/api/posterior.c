#include "infer/posterior.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/arguments.h"

struct marlik_posterior {
    Posterior gaussian;
    Pool pool;
};

void marlik_posterior_free(marlik_posterior *posterior) {
    if (posterior)
        pool_release(&posterior->pool);
    free(posterior);
}

static marlik_status hand_over(marlik_status status, marlik_posterior *made,
                               marlik_posterior **posterior) {
    if (status == MARLIK_OK)
        *posterior = made;
    else
        marlik_posterior_free(made);
    return status;
}

marlik_status marlik_posterior_create(const marlik_data *data, const marlik_prior *prior,
                                      marlik_posterior **posterior) {
    GIVEN(posterior);
    *posterior = NULL;
    PASS(check_prior(prior, false));
    Problem problem;
    PASS(data_problem(data, prior->intercept, &problem));
    marlik_posterior *made = calloc(1, sizeof *made);
    if (!made)
        return MARLIK_NO_MEMORY;
    marlik_evidence fit = {.alpha = prior->alpha, .beta = prior->beta};
    if (is_noise_floor(prior->beta, problem.totals.max_beta))
        fit.status = MARLIK_FIT_EXACT;
    return hand_over(posterior_create(&made->pool, &problem, &fit, &made->gaussian), made,
                     posterior);
}

static bool is_symmetric(const double *matrix, int64_t order) {
    for (int64_t j = 0; j < order; j++)
        for (int64_t i = 0; i < j; i++) {
            const double size = sqrt(matrix[i * (order + 1)]) * sqrt(matrix[j * (order + 1)]);
            if (!(fabs(matrix[i + j * order] - matrix[j + i * order]) <= 1e-8 * size))
                return false;
        }
    return true;
}

/* With rows and columns reversed, the Cholesky factor of beta S is lower triangular. Reversed again
 * it is an upper U with beta S = U U', and the root of the precision is its inverse. */
static marlik_status set_prior(marlik_posterior *made, const double *mean,
                               const double *covariance) {
    Posterior *gaussian = &made->gaussian;
    const int64_t order = gaussian->n_weights, n = gaussian->n_free, last = n * n - 1;
    double *root = gaussian->root = POOL_NEW(&made->pool, double, n *n);
    gaussian->weights = POOL_NEW(&made->pool, double, order);
    PASS(pool_status(&made->pool));
    memcpy(gaussian->weights, mean, (size_t)order * sizeof(double));
    if (n == 0)
        return MARLIK_OK;
    const double *block = covariance + gaussian->first_free * (order + 1);
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i <= j; i++)
            root[last - (i + j * n)] = gaussian->beta * block[i + j * order];
    REQUIRE(LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)n, root, (int)n) == 0,
            "covariance is not positive definite");
    PASS_LAPACK(LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'L', 'N', (int)n, root, (int)n));
    cblas_dswap((int)(n * n / 2), root, 1, root + (n * n + 1) / 2, -1);
    return check_finite(root, n * n);
}

marlik_status marlik_posterior_from_prior(int n_basis, const double *mean, const double *covariance,
                                          double beta, marlik_posterior **posterior) {
    GIVEN(posterior);
    *posterior = NULL;
    PASS(check_size(n_basis));
    GIVEN(mean);
    GIVEN(covariance);
    REQUIRE(is_positive(beta), "beta is %g", beta);
    const int order = n_basis + 1;
    PASS(check_finite(mean, order));
    PASS(check_finite(covariance, (int64_t)order * order));
    REQUIRE(is_symmetric(covariance, order), "covariance is not symmetric");
    const int first = mean[0] == 0 && covariance[0] == 0;
    marlik_posterior *made = calloc(1, sizeof *made);
    if (!made)
        return MARLIK_NO_MEMORY;
    made->gaussian =
        (Posterior){.n_weights = order, .first_free = first, .n_free = order - first, .beta = beta};
    return hand_over(set_prior(made, mean, covariance), made, posterior);
}

marlik_status marlik_posterior_add_rows(marlik_posterior *posterior, const marlik_rows *rows) {
    GIVEN(posterior);
    const int n_basis = posterior->gaussian.n_weights - 1;
    PASS(check_rows(rows, n_basis, true));
    LOCAL_POOL pool = {0};
    double *block = POOL_NEW(&pool, double, (int64_t)BLOCK_LD *factor_order(n_basis));
    PASS(pool_status(&pool));
    for (int64_t next = 0; next < rows->count;) {
        const int count = gather_rows(rows, n_basis, &next, block);
        PASS(posterior_add_rows(&posterior->gaussian, block, count, BLOCK_LD, NULL));
    }
    return MARLIK_OK;
}

marlik_status marlik_posterior_mean(const marlik_posterior *posterior, double *mean) {
    GIVEN(posterior);
    GIVEN(mean);
    memcpy(mean, posterior->gaussian.weights,
           (size_t)posterior->gaussian.n_weights * sizeof(double));
    return MARLIK_OK;
}

marlik_status marlik_posterior_covariance(const marlik_posterior *posterior, double *covariance) {
    GIVEN(posterior);
    GIVEN(covariance);
    posterior_covariance(&posterior->gaussian, covariance);
    return MARLIK_OK;
}

marlik_status marlik_predict(const marlik_posterior *posterior, const marlik_rows *rows,
                             double *mean, double *sd, double *sd_model) {
    GIVEN(posterior);
    const Posterior *gaussian = &posterior->gaussian;
    PASS(check_rows(rows, gaussian->n_weights - 1, false));
    double *block = malloc(sizeof(double) * BLOCK_LD * (size_t)gaussian->n_weights);
    if (!block)
        return MARLIK_NO_MEMORY;
    for (int64_t first = 0; first < rows->count; first += BLOCK_ROWS) {
        const int count = (int)MIN(BLOCK_ROWS, rows->count - first);
        for (int64_t j = 0; j < gaussian->n_weights; j++)
            for (int i = 0; i < count; i++)
                block[i + j * BLOCK_LD] =
                    j == 0 ? 1 : rows->phi[first + i + (j - 1) * rows_ld(rows)];
        if (mean)
            cblas_dgemv(CblasColMajor, CblasNoTrans, count, gaussian->n_weights, 1, block, BLOCK_LD,
                        gaussian->weights, 1, 0, mean + first, 1);
        if (!sd && !sd_model)
            continue;
        double leverages[BLOCK_ROWS];
        posterior_leverages(gaussian, block, count, BLOCK_LD, leverages);
        for (int i = 0; sd && i < count; i++)
            sd[first + i] = sqrt((1 / row_weight(rows, first + i) + leverages[i]) / gaussian->beta);
        for (int i = 0; sd_model && i < count; i++)
            sd_model[first + i] = sqrt(leverages[i] / gaussian->beta);
    }
    free(block);
    return MARLIK_OK;
}
