/* What neighbours.c and without.c share. The rows have been taken. */
#pragma once

#include "model/fitted.h"
#include "model/neighbours/near_process.h"

NearProcess *neighbours_process(const Fitted *self);

/* From found->period, and from its theta and lambda unless it has no theta. Sets self->fit to that
 * of the tuning sample. */
marlik_status neighbours_tune(Fitted *self, bool held, Hyperparameters *found);

/* As ModelType.fit, from a random one in `stride` of the terms. */
marlik_status neighbours_fit_terms(Fitted *self, const FitSettings *settings,
                                   const FitRequest *request, int64_t stride);

/* As ModelType.without. */
bool neighbours_without(Fitted *self, const FitRemains *remains, const bool *omitted,
                        double *log_evidence, Error *error);
