/* The part of fitted.h that is particular to the forms `centres` and `rows`. */
#pragma once

#include "predict/fitted.h"

marlik_status open_process(Fitted *fitted);

/* The features after the constant. */
void open_process_features(const Fitted *fitted, const double *x, int n_rows, double *features);

/* Adds beta times the variance that the posterior lacks. */
void open_process_leverages(const Fitted *fitted, double *leverages);

/* These two are of the form `rows`. */
void open_process_kernel(const Fitted *fitted, double *weights);
marlik_status open_process_collect(Fitted *fitted, const double *x, const double *t,
                                   const double *weights, int n_rows);
