/* The vector code behind covariance.h. */
#pragma once

#include "covariance/parameters.h"
#include "vector/dispatch.h"

enum { PAIRS_TILE = 64 };

/* out[i] = k(row i, z), where input d of z is z[d * stride]. */
LANES_DECLARE(void, pairs_fill,
              (const Covariance *covariance, const Points *rows, const double *z, int64_t stride,
               double *out));

static inline int64_t pairs_work_size(int max_rows, int n_theta) {
    return (PAIRS_TILE + 2 * MAX_LANES + round_up(max_rows, MAX_LANES)) * n_theta;
}

/* As covariance_contract. */
LANES_DECLARE(void, pairs_contract,
              (const Covariance *covariance, const Points *points, const double *p, int64_t ld,
               const double *a, double *traces, double *products, double *work));
