/* A model's variance in two kinds of place that its held-out rows did not test.
 *
 * Between the values of a swept input, with u the share of the way across the gap, it is at least
 * gap_variance * 4u(1 - u), summed over such inputs.
 *
 * Far from the rows, the part of it past Calibration.tested_leverage takes the typical scale, and
 * is never narrowed. Held-out rows showed where the noise is large, not how fast the function
 * drifts. */
#pragma once

#include "predict/fitted_set.h"

/* Changes the leverages so that those hold once they are calibrated, and scales the draws alike. */
void gaps_widen(const FittedSet *set, const Fitted *fitted, InputBlock rows, Predicted out,
                int n_draws);

/* The least variance of a slope along this input: that of an error sin(pi u) across the gap at x.
 * It is 0 unless the input is swept. */
double gaps_slope_variance(const FittedSet *set, int input, double x);
