/* Least squares [3.15]. Where the columns are dependent, the solution of least unscaled |w|. */
#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"
#include "linalg/rank.h"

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

marlik_status least_squares_solve(const Problem *problem, Scratch *scratch, double *w) {
    System system;
    PASS(system_of(problem, scratch, &system));

    memset(w, 0, (size_t)problem->cols * sizeof(double));
    return system.rows > 0 ? solve_least_norm(&system, scratch, w) : MARLIK_OK;
}
