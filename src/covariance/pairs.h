/* The vector code behind covariance.h. */
#pragma once

#include "covariance/parameters.h"
#include "vector/dispatch.h"

enum { PAIRS_TILE = 64 };

/* out[i] = k(row i, z), where input d of z is z[d * stride]. squares[i], unless NULL, is their
 * sum Delta_d^2, and may be `out` itself. */
LANES_DECLARE(void, pairs_fill,
              (const Covariance *covariance, const Points *rows, const double *z, int64_t stride,
               const double *squares, double *out));

/* sum Delta_d^2 into out (a->n x b->n); with `lower`, a is b, and only that triangle is written. */
LANES_DECLARE(void, pairs_measure,
              (InputKinds kinds, const Points *a, const Points *b, bool lower, double *out,
               int64_t ld));

static inline int64_t pairs_work_size(int max_rows, int n_theta) {
    return (PAIRS_TILE + 2 * MAX_LANES + round_up(max_rows, MAX_LANES)) * n_theta;
}

/* As covariance_contract. */
LANES_DECLARE(void, pairs_contract,
              (const Covariance *covariance, const Points *points, const double *p, int64_t ld,
               const double *a, double *traces, double *products, double *work));
