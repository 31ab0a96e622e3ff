/* The vector code behind covariance.h. */
#pragma once

#include "covariance/covariance.h"
#include "vector/dispatch.h"

enum { PAIRS_TILE = 64 };

/* out[i] = k(row i, z), where input d of z is z[d * stride]. */
LANES_DECLARE(void, pairs_fill,
              (const Covariance *covariance, const Points *rows, const double *z, int64_t stride,
               double *out));

/* As covariance_contract. */
LANES_DECLARE(void, pairs_contract,
              (const Covariance *covariance, const Points *points, const double *p, int64_t ld,
               const double *a, double *traces, double *products, double *work));
