/* Far outside the training range a polynomial can take any value, and its sd shows it. A restrained
 * average pulls such a prediction towards the model's value at the nearest point inside, and widens
 * it to match. With u the model's sd_model, at a distance of d ranges outside,
 *
 *   limit = the target's sd x (1/4 + 2d)
 *   mean  = edge + (limit / u)^2 (mean - edge),    wherever u > limit
 *
 * What is taken off the mean is added to u in quadrature, up to 10 limits. A model that levels off
 * by itself is left alone. */
#pragma once

#include "predict/fitted_set.h"

/* Changes what a model predicted at a block of rows. Its n_draws draws are shifted and scaled to
 * the new mean and sd. `nearest` is a block of inputs to work in. */
void restrain(const FittedSet *set, Fitted *fitted, InputBlock rows, Predicted out, int n_draws,
              double *nearest);
