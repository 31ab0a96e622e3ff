/* Sobol's shares of targets that form a curve. The sums of shares.c are quadratic in the function,
 * so once they are taken between every two components, those of target j are v_j' S v_j for its
 * loadings v_j. The loadings are orthonormal, so those of the whole curve are the trace of S. */
#pragma once

#include "predict/components.h"
#include "predict/effects/effects.h"

enum { CURVE_SHARE_ROUNDS = 4, CURVE_SHARE_POINTS = CURVE_SHARE_ROUNDS * SHARE_POINTS };

typedef struct {
    double main, total;               /* of the whole curve */
    double *main_along, *total_along; /* [n_targets], which the caller provides */
    double weights[MAX_COMPONENTS];   /* each component's part in the variance of the fit */
    double *variance_along;           /* [n_targets] of the fit */
} CurveShares;

/* means[k] is what effects_means gave for component k, and `place` is the input's among those
 * chosen there. A share is NaN where the fit does not vary. */
void curve_shares(const Components *components, double *const *means, int place,
                  CurveShares *shares);
