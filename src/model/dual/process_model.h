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

/* Most inputs of a long table show their worth on so few rows. */
enum { GLANCE_ROWS = 600 };

/* As ModelType.without, but by the exact process on a sample of at most n_rows. A loss that is
 * plain there grows with the rows, so it is scaled to them, and that settles it. */
bool process_try_without(Pool *pool, const Fitted *self, int64_t n_rows, const bool *omitted,
                         SmallerProcess *smaller, bool *is_settled, Error *error);
