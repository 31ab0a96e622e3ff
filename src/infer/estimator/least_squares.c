/* Least squares [3.15]. Where the columns are dependent, the solution of least unscaled |w|. */
#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/status.h"
#include "infer/estimator/estimator.h"
#include "linalg/rates.h"

/* With A = T [I K], the solutions are w1 + K w2 = z = T^-1 b. The least has w2 = K'(I + K K')^-1 z,
 * and pivoting has kept K small. w1 comes last, from the equations, so that the fit is exact. */
static marlik_status solve_least_norm(const System *system, Scratch *scratch, double *w) {
    const int rank = system->rows, extra = system->cols - rank, ld = system->ld;
    double *z = system->b, *k = column_at(system, rank);
    cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, rank, system->a, ld, z, 1);
    if (extra > 0) {
        double *gram = scratch->spare, *y = scratch->vectors[2];
        cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, rank, extra,
                    1, system->a, ld, k, ld);
        cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, rank, extra, 1, k, ld, 0, gram, rank);
        for (int64_t i = 0; i < rank; i++)
            gram[i * (rank + 1)] += 1;
        memcpy(y, z, (size_t)rank * sizeof(double));
        PASS_LAPACK(LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', rank, 1, gram, rank, y, rank));
        cblas_dgemv(CblasColMajor, CblasTrans, rank, extra, 1, k, ld, y, 1, 0, z + rank, 1);
        cblas_dgemv(CblasColMajor, CblasNoTrans, rank, extra, -1, k, ld, z + rank, 1, 1, z, 1);
    }
    for (int j = 0; j < system->cols; j++)
        w[system->column[j]] = z[j];
    return MARLIK_OK;
}

static marlik_status solve(const Problem *problem, Scratch *scratch, Estimate *list, int count) {
    for (Estimate *each = list; each < list + count; each++) {
        System system;
        PASS(system_of(problem, scratch, &system));
        if (system.rows > 0)
            PASS(solve_least_norm(&system, scratch, each->w));
    }
    return MARLIK_OK;
}

static double seconds(const marlik_estimator *estimator, double rows, double order, bool first) {
    (void)estimator, (void)first;
    return 1e-5 + reduction_seconds(rows, order);
}

const EstimatorType least_squares_estimator = {
    "least_squares", .q = NAN,        .source = FROM_FACTOR, .on_groups = true,
    .solve = solve,  .spare = 2. / 3, .seconds = seconds};
