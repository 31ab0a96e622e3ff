/* A basis with more functions than rows, on the N features of linalg/row_span.h. */
#pragma once

#include "model/weight_space.h"

extern const PosteriorType span_posterior;

/* Allocates Fitted.posterior. NULL if memory runs out. */
WeightSpace *span_space_new(Fitted *self);

/* Takes from a counting pool what it needs while it is made, beside Phi. */
void span_posterior_reserve(Pool *counter, const Model *model);
