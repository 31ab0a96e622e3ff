/* The distributed twin of linalg/reduction.h: from a factor to its Spectrum, and back to the ridge
 * weights. All calls are collective, and every rank gets the results. */
#pragma once

#include "cluster/scalapack/wide_factor.h"
#include "infer/search.h"

typedef struct {
    const WideFactor *factor;
    int *order;                  /* [cols] the columns of R that make up A, the largest first */
    double *norms;               /* [order of R], by column of R, b included */
    double *diagonal, *coupling; /* the spectrum's arrays */
    Spectrum spectrum;
    double *spectrum_work;
    Matrix reflectors; /* of a chain */
} WideReduction;

/* `line` is the same ranks as one row. The factor must outlive the reduction. */
marlik_status wide_reduction_create(Pool *pool, const WideFactor *factor, const Mesh *line,
                                    WideReduction *reduction);

/* (w0, w) at up to GROUP_BLOCK values of 0 < lambda <= infinity, into arrays of zeros. */
marlik_status wide_reduction_weights(const WideReduction *reduction, int count,
                                     const double *lambdas, double *const *weights);
