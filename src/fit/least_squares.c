/* Least squares [3.15]. Where the columns are dependent, the solution of least unscaled |w|. */
#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"
#include "fit/rank.h"

/* Past this ratio of sizes, noise in a large column could pass for a small column. */
#define LIKE_SIZES 100.0

bool sizes_differ(const double *sizes, int cols) {
    double least = INFINITY, most = 0;
    for (int j = 0; j < cols; j++) {
        least = sizes[j] > 0 ? MIN(least, sizes[j]) : least;
        most = MAX(most, sizes[j]);
    }
    return most > LIKE_SIZES * least;
}

/* The column with the most left from row k down, or -1. Where that is only noise it is cleared. */
static int largest_remainder(System *system, int k) {
    int largest = -1;
    double most = 0;
    for (int j = k; j < system->cols; j++) {
        double *rest = column_at(system, j) + k;
        const double norm = cblas_dnrm2(system->rows - k, rest, 1);
        if (norm <= system->noise * system->sizes[system->column[j]]) {
            memset(rest, 0, (size_t)(system->rows - k) * sizeof(double));
        } else if (norm > most) {
            most = norm;
            largest = j;
        }
    }
    return largest;
}

/* Pivoted QR again, now by true size, so that a dependent column is made of larger ones only. */
static marlik_status put_largest_first(System *system, Scratch *scratch) {
    for (int k = 0; k < system->rows; k++) {
        const int largest = largest_remainder(system, k), height = system->rows - k;
        if (largest < 0) {
            system->rows = k;
            break;
        }
        cblas_dswap(system->rows, column_at(system, k), 1, column_at(system, largest), 1);
        const int column = system->column[largest];
        system->column[largest] = system->column[k];
        system->column[k] = column;

        double *v = column_at(system, k) + k, diagonal = v[0], tau = 0;
        PASS_LAPACK(LAPACKE_dlarfg_work(height, &diagonal, v + 1, 1, &tau));
        v[0] = 1;
        PASS_LAPACK(LAPACKE_dlarfx_work(LAPACK_COL_MAJOR, 'L', height, system->cols - k - 1, v, tau,
                                        v + system->ld, system->ld, scratch->lapack));
        cblas_daxpy(height, -tau * cblas_ddot(height, v, 1, system->b + k, 1), v, 1, system->b + k,
                    1);
        v[0] = diagonal;
    }
    return MARLIK_OK;
}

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
    if (system.rows < system.cols && sizes_differ(system.sizes, system.cols))
        PASS(put_largest_first(&system, scratch));
    memset(w, 0, (size_t)problem->cols * sizeof(double));
    return system.rows > 0 ? solve_least_norm(&system, scratch, w) : MARLIK_OK;
}
