/* The evidence of a model with a basis, without the terms of some inputs. */
#pragma once

#include "model/fitted.h"

/* An operation of a ModelType. */
bool basis_without(Fitted *self, const FitRemains *remains, const bool *omitted,
                   double *log_evidence, Error *error);

/* Takes from a counting pool the most that it needs. */
void basis_without_reserve(Pool *counter, const Model *model, const FitSettings *settings);
