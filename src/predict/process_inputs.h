/* From a model's spec and the data's columns to what a Gaussian process works with. `scales` has an
 * entry for every column of the data, as from model_scales. */
#pragma once

#include "model/model.h"

/* spec->period as a share of its input's range: 0 for none, and also for AUTO. */
double process_given_period(const ProcessSpec *spec, const marlik_scale *scales);

/* At the prior mean of theta. `period` is such a share, or 0 for no season. */
marlik_status process_covariance(const ProcessSpec *spec, const marlik_scale *scales, double period,
                                 Covariance *covariance);

/* Appends the rows of x (n_rows x every column). A missing value or logarithm gives NaN. */
void process_add_points(const ProcessSpec *spec, const marlik_scale *scales, const double *x,
                        int64_t ld, int n_rows, Points *points);
