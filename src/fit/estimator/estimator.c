#include "fit/estimator/estimator.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "fit/estimator/lasso.h"

enum { LAPACK_BLOCK = 64 };

typedef struct {
    double ln_lambda;
    int estimator;
} PathPoint;

struct EstimatorWork {
    const marlik_estimator *estimators;
    int n_estimators;
    PathPoint *path; /* the lasso estimators, by falling lambda */
    int n_path;
    Scratch scratch;
};

void column_sizes(const Problem *problem, double *sizes) {
    const Factor *factor = problem->factor;
    for (int j = 0; j < problem->cols; j++) {
        const int column = problem->first + j;
        sizes[j] = cblas_dnrm2(column + 1, factor->r + (int64_t)column * factor->order, 1);
    }
}

double column_noise(int64_t n_rows, int cols) {
    return 32 * DBL_EPSILON * sqrt((double)n_rows + cols);
}

static bool is_lasso(const marlik_estimator *estimator) {
    return estimator->method == MARLIK_LASSO ||
           (estimator->method == MARLIK_LQ && estimator->q == 1);
}

static bool is_solved_here(const marlik_estimator *estimator) {
    return estimator->method != MARLIK_RIDGE && estimator->method != MARLIK_LMS;
}

static int by_falling_lambda(const void *left, const void *right) {
    const PathPoint *a = left, *b = right;
    if (a->ln_lambda != b->ln_lambda)
        return a->ln_lambda > b->ln_lambda ? -1 : 1;
    return a->estimator - b->estimator;
}

Scratch scratch_new(Pool *pool, int size, bool with_spare) {
    Scratch scratch = {.size = size, .n_lapack = (size + 1) * (LAPACK_BLOCK + 2)};
    scratch.matrix = POOL_NEW(pool, double, (int64_t)size *size);
    scratch.spare = POOL_NEW(pool, double, with_spare ? (int64_t)size *size : 0);
    for (int v = 0; v < SCRATCH_VECTORS; v++)
        scratch.vectors[v] = POOL_NEW(pool, double, size);
    scratch.order = POOL_NEW(pool, int, size);
    scratch.lapack = POOL_NEW(pool, double, scratch.n_lapack);
    return scratch;
}

EstimatorWork *estimator_work_new(Pool *pool, int max_cols, const marlik_estimator *estimators,
                                  int n_estimators) {
    EstimatorWork *work = POOL_NEW(pool, EstimatorWork, 1);
    PathPoint *path = POOL_NEW(pool, PathPoint, n_estimators);
    if (!work || !path)
        return NULL;
    *work = (EstimatorWork){.estimators = estimators, .n_estimators = n_estimators, .path = path};
    int n_solved = 0;
    for (int e = 0; e < n_estimators; e++) {
        n_solved += is_solved_here(&estimators[e]);
        if (is_lasso(&estimators[e]))
            path[work->n_path++] = (PathPoint){estimators[e].ln_lambda, e};
    }
    qsort(path, (size_t)work->n_path, sizeof *path, by_falling_lambda);
    if (n_solved > 0)
        work->scratch = scratch_new(pool, max_cols + 1, n_solved > work->n_path);
    return pool->exhausted ? NULL : work;
}

static void follow_path(EstimatorWork *work, const Problem *problem, double *weights,
                        int64_t stride, marlik_fit_status *statuses) {
    Lasso lasso = lasso_start(problem, &work->scratch);
    for (int k = 0; k < work->n_path; k++) {
        const int e = work->path[k].estimator;
        statuses[e] = lasso_solve(&lasso, exp(work->path[k].ln_lambda),
                                  weights + e * stride + problem->first);
    }
}

marlik_status estimators_solve(EstimatorWork *work, const Problem *problem, double *weights,
                               int64_t stride, marlik_fit_status *statuses) {
    const bool empty = problem->rows == 0 || problem->cols == 0;
    if (work->n_path > 0 && !empty)
        follow_path(work, problem, weights, stride, statuses);
    for (int e = 0; e < work->n_estimators; e++) {
        const marlik_estimator *estimator = &work->estimators[e];
        if (!is_solved_here(estimator))
            continue;
        double *w = weights + e * stride + problem->first;
        if (empty) {
            memset(w, 0, (size_t)problem->cols * sizeof(double));
            statuses[e] = MARLIK_FIT_OK;
        } else if (estimator->method == MARLIK_LEAST_SQUARES) {
            PASS(least_squares_solve(problem, &work->scratch, w));
            statuses[e] = MARLIK_FIT_OK;
        } else if (!is_lasso(estimator)) {
            PASS(lq_solve(problem, exp(estimator->ln_lambda), estimator->q, &work->scratch, w,
                          &statuses[e]));
        }
        problem_set_intercept(problem, weights + e * stride);
    }
    return MARLIK_OK;
}
