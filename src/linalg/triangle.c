#include "linalg/triangle.h"

#include <cblas.h>

#include "linalg/dense.h"

enum { POWER_STEPS = 3 };

static void fill_probe(double *x, int order) {
    for (int i = 0; i < order; i++)
        x[i] = probe_entry(i);
}

/* One step of inverse iteration. An eigenvalue small enough to matter stands so far below the rest
 * that one step finds it. */
double smallest_eigenvalue(const double *u, int order, int ld, double *work) {
    fill_probe(work, order);
    cblas_dtrsv(CblasColMajor, CblasUpper, CblasTrans, CblasNonUnit, order, u, ld, work, 1);
    const double before = cblas_ddot(order, work, 1, work, 1);
    cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, order, u, ld, work, 1);
    const double after = cblas_ddot(order, work, 1, work, 1);
    return after >= DBL_MIN ? before / after : 0;
}

double largest_eigenvalue(const double *u, int order, int ld, double *work) {
    fill_probe(work, order);
    for (int step = 0; step < POWER_STEPS; step++) {
        cblas_dscal(order, 1 / cblas_dnrm2(order, work, 1), work, 1);
        cblas_dtrmv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, order, u, ld, work, 1);
        cblas_dtrmv(CblasColMajor, CblasUpper, CblasTrans, CblasNonUnit, order, u, ld, work, 1);
    }
    return cblas_dnrm2(order, work, 1);
}

void reverse_matrix(double *matrix, int order) {
    const int64_t size = (int64_t)order * order;
    for (int64_t i = 0; i < size / 2; i++) {
        const double entry = matrix[i];
        matrix[i] = matrix[size - 1 - i];
        matrix[size - 1 - i] = entry;
    }
}

void gram_of_triangle(double *u, int order) {
    reverse_matrix(u, order);
    dense_mirror(u, order, order);
    dense_square_in_place(u, order, order, 1);
}
