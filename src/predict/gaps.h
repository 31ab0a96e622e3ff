/* Between the values of a swept input, a model's variance is at least
 *
 *     sum over those inputs of   gap_variance * 4u(1 - u),     u the share of the way across the
 * gap
 *
 * which is 0 at the values seen, and outside their range. */
#pragma once

#include "predict/fitted_set.h"

/* Raises the leverages so that this holds once they are calibrated, and widens the draws alike. */
void gaps_widen(const FittedSet *set, const Fitted *fitted, InputBlock rows, Predicted out,
                int n_draws);

/* The least variance of a slope along this input: that of an error sin(pi u) across the gap at x.
 * It is 0 unless the input is swept. */
double gaps_slope_variance(const FittedSet *set, int input, double x);
