/* The part of fitted.h that is particular to the forms `centres` and `rows`. */
#pragma once

#include "predict/fitted.h"

marlik_status open_process(Fitted *fitted);

/* The features after the constant. */
void open_process_features(const Fitted *fitted, const double *x, int n_rows, double *features);

/* Adds beta times the variance that the posterior lacks. */
void open_process_leverages(const Fitted *fitted, double *leverages);

/* The rest are of the form `rows`. The second is false unless this row of the last features is a
 * fitted one, where the kernel is known without cancellation. */
void open_process_kernel(const Fitted *fitted, double *weights);
bool open_process_kernel_at(const Fitted *fitted, int row, double *value);
marlik_status open_process_collect(Fitted *fitted, const double *x, const double *t,
                                   const double *weights, int n_rows);
