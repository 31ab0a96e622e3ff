/* Whittaker's smoother, for evenly spaced values y with white noise of a known variance s^2:
 *
 *     z = argmin |y - z|^2 + lambda |D z|^2,      with D the second differences
 *
 * lambda has the least of Stein's unbiased risk, |y - z|^2 + 2 s^2 tr(dz/dy). So values that are
 * far rougher than their noise stay as they are. */
#pragma once

#include "base/error.h"

/* In place, for at least three values. */
bool smooth_values(double *values, int count, double variance, Error *error);
