/* Outside the training range a polynomial soon says anything, and its sd shows it. A restrained
 * average holds back each model, but for a process, whose sd_model u passes
 *
 *   limit = the target's sd x (1/4 + 2d),    at a distance of d ranges outside.
 *
 * Its mean keeps (limit / u)^2 of its change from the nearest point inside. What is taken off joins
 * u, up to 10 limits. */
#pragma once

#include "predict/fitted.h"

/* Changes a model's means and leverages at a block of rows, and returns whether it changed any.
 * `nearest` and `features` are blocks to work in, of inputs and of the model's features. */
bool restrain(const FittedSet *set, const Fitted *fitted, const double *x, int n_rows,
              double *means, double *leverages, double *nearest, double *features);
