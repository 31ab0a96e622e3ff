/* The evidence of a model with a basis, without the terms of one input. */
#pragma once

#include "model/fitted.h"

/* An operation of a ModelType. */
bool basis_without(Fitted *self, const FitRemains *remains, int input, double *log_evidence,
                   Error *error);
