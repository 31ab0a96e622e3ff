#include "linalg/reduction.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"
#include "linalg/rank.h"
#include "linalg/triangle.h"

enum {
    MIN_NORMAL_COLS = 64,  /* below this, testing the condition costs more than it saves */
    MAX_JACOBI_COLS = 512, /* above this, Jacobi is too slow, and the columns are only sorted */
    PANEL = 64,
};
#define MAX_NORM_RATIO 100.0

typedef enum { BY_BIDIAGONAL, BY_TRIDIAGONAL, BY_JACOBI } Decomposition;

struct Reduction {
    Route route;
    Decomposition method; /* of the last problem */
    Problem problem;
    Spectrum spectrum;
    int ld;         /* of `matrix`, for the last problem */
    double *matrix; /* the reflectors */
    Scratch graded; /* ROUTE_JACOBI */
    double *diagonal, *coupling, *left_tau, *right_tau, *vector;
    ColumnNorm *columns; /* BY_BIDIAGONAL: by decreasing norm */
    double *work, *chain_work;
    int work_size, *integers;
    FactorWork factor_work;
};

Reduction *reduction_new(Pool *pool, int max_cols, int64_t max_rows, Route route) {
    const int64_t side = max_cols + 2;
    const int64_t jacobi_side = route == ROUTE_JACOBI ? MIN(max_cols, MAX_JACOBI_COLS) + 2 : 0;
    const int64_t work_size = 2 * (PANEL + 4) * side + 2 * jacobi_side * jacobi_side;
    const Reduction parts = {
        .route = route,
        .matrix = pool_front(pool, side * side, (double)(max_rows + 1) / (double)side),
        .graded = scratch_new(pool, (int)jacobi_side, 1, 1),
        .diagonal = POOL_NEW(pool, double, side + 1),
        .coupling = POOL_NEW(pool, double, side),
        .left_tau = POOL_NEW(pool, double, side),
        .right_tau = POOL_NEW(pool, double, side),
        .vector = POOL_NEW(pool, double, side),
        .columns = POOL_NEW(pool, ColumnNorm, side),
        .work = POOL_NEW(pool, double, work_size),
        .chain_work = POOL_NEW(pool, double, side),
        .work_size = (int)work_size,
        .integers = POOL_NEW(pool, int, 4 * jacobi_side),
        .factor_work = factor_work_new(pool, (int)jacobi_side),
    };
    return POOL_COPY(pool, parts);
}

static const double *column_of(const Problem *problem, int j) {
    return problem->a + (int64_t)j * problem->lda;
}

static double column_norm(const Problem *problem, int j) {
    const int height = MIN(problem->rows, j + 2);
    return sqrt(cblas_ddot(height, column_of(problem, j), 1, column_of(problem, j), 1));
}

bool problem_is_graded(const Problem *problem) {
    double least = INFINITY, most = 0;
    for (int j = 0; j < problem->cols; j++) {
        const double norm = column_norm(problem, j);
        most = fmax(most, norm);
        least = norm > 0 ? fmin(least, norm) : least;
    }
    return most > MAX_NORM_RATIO * least;
}

/* One reflector turns b into a multiple of e1, and dgebrd does the rest. It is given the transpose,
 * which is tall or can be padded so, and a problem with few rows then costs little. */
static marlik_status bidiagonalise(Reduction *self) {
    const Problem *problem = &self->problem;
    const int cols = problem->cols, rows = problem->rows;
    const int height = MAX(rows, 1), ld = self->ld = MAX(cols, height);
    for (int j = 0; j < cols; j++)
        self->columns[j] = (ColumnNorm){column_norm(problem, j), j};
    sort_by_norm(self->columns, cols);
    memset(self->matrix, 0, sizeof(double) * ld * height);
    for (int j = 0; j < cols; j++) {
        const int index = self->columns[j].index;
        cblas_dcopy(MIN(rows, index + 2), column_of(problem, index), 1, self->matrix + j, ld);
    }

    double *b = self->vector, tau = 0;
    b[0] = 0;
    memcpy(b, problem->b, sizeof(double) * rows);
    PASS_LAPACK(LAPACKE_dlarfg_work(height, b, b + 1, 1, &tau));
    self->diagonal[0] = b[0];
    b[0] = 1;
    PASS_LAPACK(LAPACKE_dlarfx_work(LAPACK_COL_MAJOR, 'R', cols, height, b, tau, self->matrix, ld,
                                    self->work));

    self->diagonal[height] = 0;
    PASS_LAPACK(LAPACKE_dgebrd_work(LAPACK_COL_MAJOR, ld, height, self->matrix, ld, self->coupling,
                                    self->diagonal + 1, self->left_tau, self->right_tau, self->work,
                                    self->work_size));
    self->spectrum.length = MIN(cols, height);
    self->method = BY_BIDIAGONAL;
    return MARLIK_OK;
}

/* The chain is the Cholesky factor of the tridiagonal form of [b A]'[b A]. That takes half the
 * flops and a quarter of the memory traffic of dgebrd, but squares the condition number. */
static marlik_status try_tridiagonalise(Reduction *self, bool *trusted) {
    const int cols = self->problem.cols, n = self->ld = cols + 1;
    double *z = self->matrix, *b = z + (int64_t)cols * n;
    problem_triangle(&self->problem, z, n);
    const double b_scale = column_norm(&self->problem, 0) / cblas_dnrm2(n, b, 1);
    cblas_dscal(n, b_scale, b, 1);
    const double smallest = smallest_eigenvalue(z, n, n, self->vector);
    const double largest = largest_eigenvalue(z, n, n, self->vector), rows = self->problem.totals.n;
    *trusted = smallest > 0 && largest < gram_condition_limit(rows, 1) * smallest;
    if (!*trusted)
        return MARLIK_OK;

    double *d = self->diagonal, *e = self->coupling;
    gram_of_triangle(z, n); /* reversed, which puts b first */
    PASS_LAPACK(LAPACKE_dsytrd_work(LAPACK_COL_MAJOR, 'L', n, z, n, d, e, self->left_tau,
                                    self->work, self->work_size));
    d[0] = sqrt(d[0]);
    for (int j = 0; j < cols; j++) {
        e[j] /= d[j];
        d[j + 1] = sqrt(d[j + 1] - square(e[j]));
    }
    d[0] /= b_scale;
    self->spectrum.length = cols;
    self->spectrum.rest = 0;
    self->method = BY_TRIDIAGONAL;
    return MARLIK_OK;
}

/* Drmac and Veselic's SVD finds small singular values to full relative accuracy when the trouble
 * is only the scale of the columns. Rounding error in a large column could pass for one, so that is
 * cut away first. It wants a tall matrix, and is given the transpose unless A is square. */
static marlik_status decompose_graded(Reduction *self) {
    System system;
    PASS(system_of(&self->problem, &self->graded, &system));
    const int rows = system.rows, cols = system.cols;
    const bool whole = rows == cols;
    const double *unreached = system.b + rows;
    self->spectrum.rest += cblas_ddot(self->problem.rows - rows, unreached, 1, unreached, 1);
    self->spectrum.kind = SPECTRUM_SINGULAR;
    self->spectrum.length = MAX(rows, 1);
    self->method = BY_JACOBI;
    self->diagonal[0] = self->diagonal[1] = self->coupling[0] = 0;
    if (rows == 0)
        return MARLIK_OK;

    double *u = self->graded.spare;
    for (int j = 0; j < cols; j++)
        cblas_dcopy(rows, column_at(&system, j), 1, self->matrix + (whole ? j * cols : j),
                    whole ? 1 : cols);
    PASS_LAPACK(LAPACKE_dgejsv_work(LAPACK_COL_MAJOR, 'F', whole ? 'U' : 'N', whole ? 'N' : 'V',
                                    'N', 'N', 'N', cols, rows, self->matrix, cols, self->coupling,
                                    u, cols, u, rows, self->work, self->work_size, self->integers));
    cblas_dscal(rows, self->work[0] / self->work[1], self->coupling, 1);
    cblas_dgemv(CblasColMajor, CblasTrans, rows, rows, 1, u, rows, system.b, 1, 0,
                self->diagonal + 1, 1);
    return MARLIK_OK;
}

marlik_status reduction_compute(Reduction *self, const Problem *problem, Spectrum *spectrum) {
    self->problem = *problem;
    self->spectrum = (Spectrum){SPECTRUM_CHAIN, 0, self->diagonal, self->coupling, problem->totals,
                                problem->rest};
    bool done = false;
    if (self->route == ROUTE_JACOBI && problem->cols <= MAX_JACOBI_COLS &&
        problem_is_graded(problem)) {
        PASS(decompose_graded(self));
        done = true;
    } else if (self->route != ROUTE_BIDIAGONAL && problem->cols >= MIN_NORMAL_COLS &&
               problem->rest > 0) {
        PASS(try_tridiagonalise(self, &done));
    }
    if (!done)
        PASS(bidiagonalise(self));
    *spectrum = self->spectrum;
    return MARLIK_OK;
}

/* dormqr would build block reflectors, which one vector does not repay. */
void apply_reflectors(const double *reflectors, int ld, const double *tau, int count, double *y,
                      int length) {
    for (int j = count - 1; j >= 0; j--) {
        const double *tail = reflectors + (int64_t)j * ld + j + 1;
        const double step = tau[j] * (y[j] + cblas_ddot(length - j - 1, tail, 1, y + j + 1, 1));
        y[j] -= step;
        cblas_daxpy(length - j - 1, -step, tail, 1, y + j + 1, 1);
    }
}

marlik_status ridge_by_factoring(const Problem *problem, double lambda, double *z, int ld,
                                 double *w, double *scratch, FactorWork *work) {
    const int cols = problem->cols;
    problem_triangle(problem, z, ld);
    if (cols == 0)
        return MARLIK_OK;
    for (int64_t j = 0; j <= cols; j++) {
        memset(scratch + j * cols, 0, sizeof(double) * j);
        if (j < cols)
            scratch[j * cols + j] = sqrt(lambda);
    }
    PASS(stack_triangles(z, ld, scratch, cols, cols, cols + 1, work));
    memcpy(w, z + (int64_t)cols * ld, sizeof(double) * cols);
    cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, cols, z, ld, w, 1);
    return MARLIK_OK;
}

marlik_status reduction_weights(Reduction *self, double lambda, double *weights) {
    const Problem *problem = &self->problem;
    const int cols = problem->cols;
    double *w = weights + problem->first, *y = self->vector;
    if (isinf(lambda)) {
        memset(w, 0, sizeof(double) * cols);
    } else if (self->method == BY_JACOBI) {
        PASS(ridge_by_factoring(problem, lambda, self->matrix, cols + 1, w, self->graded.spare,
                                &self->factor_work));
    } else {
        const bool reversed = self->method == BY_TRIDIAGONAL;
        memset(y, 0, sizeof(double) * cols);
        chain_solve(&self->spectrum, lambda, y, self->chain_work);
        apply_reflectors(self->matrix + reversed, self->ld, self->left_tau, self->spectrum.length,
                         y, cols);
        for (int j = 0; j < cols; j++)
            w[reversed ? cols - 1 - j : self->columns[j].index] = y[j];
    }
    problem_set_intercept(problem, weights);
    return MARLIK_OK;
}
