#include "linalg/ridge.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/status.h"

marlik_status ridge_by_qr(const Problem *problem, double lambda, double *z, int ld, double *w,
                          double *scratch, FactorWork *work) {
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
