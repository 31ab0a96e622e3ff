/* K = A diag(v(theta)) A' for dual_form.h, at O(N^2 M) and with no matrix of M x M. */
#pragma once

#include "infer/dual_form.h"
#include "infer/shrinkage/traits.h"

typedef struct {
    Problem problem;
    const TraitTable *traits;
    double *v, *centre; /* v is [problem.cols], so it begins with that of a shared w0 */
    double *panel, *sum;
} TermCovariance;

/* Check the pool afterwards. */
TermCovariance term_covariance_new(Pool *pool, int max_rows, int max_basis, int max_theta);

/* The dual form of a problem whose A may be full, and whose intercept is already dealt with. */
CovarianceProvider term_covariance_of(TermCovariance *self, const Problem *problem,
                                      const TraitTable *traits);

/* The penalised weights diag(v) A' dual, at the theta of the last `fill`. */
void term_covariance_weights(const TermCovariance *self, const double *dual, double *weights);

/* One `fill` and one `differentiate`. */
double term_covariance_seconds(double n_rows, double n_basis);
