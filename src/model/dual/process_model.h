/* An exact Gaussian process as a model. One on inducing points is tuned as this, on a sample. */
#pragma once

#include "model/fitted.h"

extern const ModelType process_type;

/* The exact process with this model's covariance, for so many rows. */
Model process_on_rows(const Model *model, int64_t n_rows);

/* The covariance at the prior's mean, with a season if it may have one, for estimating costs. */
Covariance process_outline(const Model *model);

/* As ModelType.without, on these rows. */
bool process_without(const Fitted *self, const RowSet *rows, int input, double *log_evidence,
                     Error *error);
