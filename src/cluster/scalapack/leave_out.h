/* The leave-one-out residuals of a grouped model. All calls are collective. */
#pragma once

#include "cluster/scalapack/wide_factor.h"
#include "stage/residuals.h"

/* Adds every row of the full data to rank 0's sums, at this fit and its weights (w0, w). `factor`
 * is that of the full data and comes from `pool`, which is released on the way to make room. */
bool leave_out_rows(Pool *pool, WideFactor *factor, const Fit *fit, ResidualSums *sums,
                    Error *error);
