/* A basis with more functions than rows, on the N features of linalg/row_span.h. */
#pragma once

#include "model/weight_space.h"

extern const PosteriorType span_posterior;

/* Allocates Fitted.posterior. NULL if memory runs out. */
WeightSpace *span_space_new(Fitted *self);

/* Phi, its transpose as it is factored, and V. */
double span_bytes(const Model *model);
