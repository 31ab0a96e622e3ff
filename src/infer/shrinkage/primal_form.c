/* With penalties p_j = lambda / v_j, T'T = A'A + diag(p) and Z = diag(sqrt(p)) T^-1, so that Z Z'
 * is the share of the prior covariance that the data leave. In u_j = -ln p_j, with y = sqrt(p) m,
 *
 *     dS = -y_j^2        dD = 1 - (Z Z')_jj        information = diag(y) (I - Z Z') diag(y)
 */
#include "infer/shrinkage/primal_form.h"

#include <cblas.h>
#include <float.h>
#include <string.h>

#include "base/numbers.h"
#include "linalg/dense.h"

/* Cholesky is four times as quick as QR, and is trusted while no pivot loses more than this. */
#define LEAST_PIVOT_SHARE 1e-5

struct PrimalForm {
    Problem problem;
    const TraitTable *traits;
    int n, ld;          /* the number of penalised weights, and n + 1 */
    double *gram;       /* [ld x ld] of [A b], upper triangle */
    double *root;       /* [ld x ld] T, then y */
    double *spare;      /* [n x ld] for QR, then Z */
    double *v, *centre; /* v is [n], so it begins with that of a shared w0 */
    double *mean, *penalty_roots, *vector;
    double *moves; /* [n x (dim theta + 1)] y_j du_j / dx */
    double signal, lambda;
    FactorWork work;
};

PrimalForm *primal_form_new(Pool *pool, int max_basis, int max_theta) {
    const int64_t ld = max_basis + 2;
    const PrimalForm parts = {
        .gram = POOL_NEW(pool, double, ld *ld),
        .root = POOL_NEW(pool, double, ld *ld),
        .spare = POOL_NEW(pool, double, ld *ld),
        .v = POOL_NEW(pool, double, ld),
        .centre = POOL_NEW(pool, double, max_theta),
        .mean = POOL_NEW(pool, double, ld),
        .penalty_roots = POOL_NEW(pool, double, ld),
        .vector = POOL_NEW(pool, double, ld),
        .moves = POOL_NEW(pool, double, ld *(max_theta + 1)),
        .work = factor_work_new(pool, (int)ld),
    };
    return POOL_COPY(pool, parts);
}

static double squared_norm(const PrimalForm *self, int64_t column) {
    return self->gram[column * (self->ld + 1)];
}

/* Rounding in a column is relative to its size before centring. */
static PriorScale prepare(void *context, const double *theta) {
    PrimalForm *self = context;
    const Problem *problem = &self->problem;
    for (int j = 0; j < self->n; j++)
        self->v[j] = 1;
    if (self->traits)
        traits_variances(self->traits, theta, self->v + 1 - problem->first, self->centre);
    double centred = 0, taken_off = 0;
    for (int64_t j = 0; j < self->n; j++) {
        centred += self->v[j] * squared_norm(self, j);
        if (problem->intercept == MARLIK_INTERCEPT_FLAT)
            taken_off += self->v[j] * square(problem->a[j * problem->lda - 1]);
    }
    self->signal = centred / problem->totals.n;
    const double rounding = square(8 * DBL_EPSILON) * problem->totals.n * (centred + taken_off);
    return (PriorScale){self->signal, fmax(rounding, 0x1p-600)};
}

/* This and the QR below each leave T in `root`, and T m in `mean`. */
static bool factor_by_cholesky(PrimalForm *self) {
    const int n = self->n, ld = self->ld;
    for (int64_t j = 0; j < n; j++) {
        memcpy(self->root + j * ld, self->gram + j * ld, sizeof(double) * (j + 1));
        self->root[j * (ld + 1)] += square(self->penalty_roots[j]);
    }
    if (!dense_cholesky(dense_upper(self->root, n, ld)))
        return false;
    for (int64_t j = 0; j < n; j++)
        if (square(self->root[j * (ld + 1)]) < LEAST_PIVOT_SHARE * squared_norm(self, j))
            return false;
    memcpy(self->mean, self->gram + (int64_t)n * ld, sizeof(double) * n);
    cblas_dtrsv(CblasColMajor, CblasUpper, CblasTrans, CblasNonUnit, n, self->root, ld, self->mean,
                1);
    return true;
}

static bool factor_by_qr(PrimalForm *self) {
    const int n = self->n, ld = self->ld;
    problem_triangle(&self->problem, self->root, ld);
    memset(self->spare, 0, sizeof(double) * n * ld);
    cblas_dcopy(n, self->penalty_roots, 1, self->spare, n + 1);
    const marlik_status status =
        stack_triangles(self->root, ld, self->spare, n, n, ld, &self->work);
    memcpy(self->mean, self->root + (int64_t)n * ld, sizeof(double) * n);
    return status == MARLIK_OK;
}

/* S is summed from the residuals, where an error in m enters only squared. */
static double misfit_of_mean(PrimalForm *self) {
    const Problem *problem = &self->problem;
    double *residual = self->vector, misfit = problem->rest;
    memcpy(residual, problem->b, sizeof(double) * problem->rows);
    for (int64_t j = 0; j < self->n; j++) {
        cblas_daxpy((int)MIN(problem->rows, j + 2), -self->mean[j], problem->a + j * problem->lda,
                    1, residual, 1);
        misfit += square(self->penalty_roots[j] * self->mean[j]);
    }
    return misfit + cblas_ddot(problem->rows, residual, 1, residual, 1);
}

static TunerValue value(void *context, double lambda) {
    PrimalForm *self = context;
    const int n = self->n, ld = self->ld;
    self->lambda = lambda;
    for (int j = 0; j < n; j++)
        self->penalty_roots[j] = sqrt(lambda / self->v[j]);
    if (!factor_by_cholesky(self) && !factor_by_qr(self))
        return (TunerValue){NAN, NAN};
    cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, n, self->root, ld,
                self->mean, 1);
    double log_det = 0;
    for (int64_t j = 0; j < n; j++)
        log_det += 2 * log(fabs(self->root[j * (ld + 1)]) / self->penalty_roots[j]);
    return (TunerValue){misfit_of_mean(self), log_det};
}

/* Makes Z, and leaves the diagonal of Z Z' in `vector`. */
static void invert(PrimalForm *self) {
    const int n = self->n, ld = self->ld;
    for (int64_t j = 0; j < n; j++)
        cblas_dscal((int)j + 1, 1 / self->penalty_roots[j], self->root + j * ld, 1);
    dense_invert(dense_upper(self->spare, n, n), dense_upper(self->root, n, ld));
    memset(self->vector, 0, sizeof(double) * n);
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i <= j; i++)
            self->vector[i] += square(self->spare[j * n + i]);
}

/* du_j / dx is -1 in ln lambda, and in theta the term's traits less their centre. */
static void fill_derivatives(PrimalForm *self) {
    const TraitTable *traits = self->traits;
    const int64_t n = self->n, last = traits->prior.size, skip = 1 - self->problem.first;
    for (int64_t i = 0; i <= last; i++)
        for (int64_t j = 0; j < n; j++)
            self->moves[i * n + j] = i == last ? -1 : j < skip ? 0 : -self->centre[i];
    for (int64_t j = skip; j < n; j++)
        for (int64_t k = traits->start[j - skip]; k < traits->start[j - skip + 1]; k++)
            self->moves[traits->traits[k].theta * n + j] += traits->traits[k].times;
}

static marlik_status slopes(void *context, TunerSlopes *out) {
    PrimalForm *self = context;
    const int n = self->n, size = self->traits->prior.size + 1;
    double *y = self->root, *penalty = self->vector;
    invert(self);
    const double per_signal = 1 / (self->problem.totals.n * (self->lambda + self->signal));
    out->gamma = 0;
    for (int j = 0; j < n; j++) {
        const double determined = fmax(1 - self->vector[j], 0);
        out->gamma += determined;
        penalty[j] = determined + per_signal * self->v[j] * squared_norm(self, j);
        y[j] = self->penalty_roots[j] * self->mean[j];
    }
    fill_derivatives(self);
    cblas_dgemv(CblasColMajor, CblasTrans, n, size, 1, self->moves, n, penalty, 1, 0, out->penalty,
                1);
    for (int64_t i = 0; i < size; i++)
        for (int j = 0; j < n; j++)
            self->moves[i * n + j] *= y[j];
    cblas_dgemv(CblasColMajor, CblasTrans, n, size, -1, self->moves, n, y, 1, 0, out->misfit, 1);
    cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, size, n, 1, self->moves, n, 0,
                out->information, size);
    cblas_dtrmm(CblasColMajor, CblasLeft, CblasUpper, CblasTrans, CblasNonUnit, n, size, 1,
                self->spare, n, self->moves, n);
    cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, size, n, -1, self->moves, n, 1,
                out->information, size);
    return MARLIK_OK;
}

TunerObjective primal_form_objective(PrimalForm *self, const Problem *problem,
                                     const TraitTable *traits) {
    self->problem = *problem;
    self->traits = traits;
    const int n = self->n = problem->cols, ld = self->ld = n + 1;
    problem_triangle(problem, self->root, ld);
    dense_square(dense_upper(self->gram, ld, ld), DENSE_SET, 1,
                 dense_transposed(dense_upper(self->root, ld, ld)));
    return (TunerObjective){self, problem->totals, squared_norm(self, n), prepare, value, slopes};
}

const double *primal_form_mean(const PrimalForm *self) {
    return self->mean;
}

double primal_form_seconds(int n_basis, int n_theta) {
    const double m = n_basis + 1, size = n_theta + 1;
    return m * (m * (m + size + 300) + 2 * size * size) / PEAK_RATE + tuner_step_seconds(n_theta);
}
