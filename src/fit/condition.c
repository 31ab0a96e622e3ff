#include "fit/condition.h"

#include <cblas.h>

#include "base/numbers.h"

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
    return before / cblas_ddot(order, work, 1, work, 1);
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
