/* An exact Gaussian process as a model. One on inducing points is tuned as this, on a sample. */
#pragma once

#include "model/fitted.h"

extern const ModelType process_type;

/* The exact process with this model's covariance, for so many rows. */
Model process_on_rows(const Model *model, int64_t n_rows);

/* The covariance at the prior's mean, with a season if it may have one, for estimating costs. */
Covariance process_outline(const Model *model);

typedef struct {
    Model model; /* if it has no inputs, the evidence is a constant's and `found` is not set */
    Hyperparameters *found;
    double log_evidence;
} SmallerProcess;

/* The model without some inputs, at the theta that it inherits. Only a constant gets its evidence,
 * on these rows. Arrays come from the pool. */
bool process_shrink(Pool *pool, const Fitted *self, const RowSet *rows, const bool *omitted,
                    SmallerProcess *smaller, Error *error);

/* As ModelType.without, but as an exact process on these rows. Arrays come from the pool. */
bool process_without(Pool *pool, const Fitted *self, const RowSet *rows, const bool *omitted,
                     SmallerProcess *smaller, Error *error);
