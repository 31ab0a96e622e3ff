/* The evidence of a process on centres without some inputs, at a cost that does not grow with the
 * rows. A loss that process_try_without does not settle is measured on all of them:
 *
 * The model's functions are psi(x)'w, which take the values L w at its centres Z. The smaller
 * process has features F at Z, so its function F v is interpolated by w = L^-1 F v. That makes it a
 * plain model on the columns Psi L^-1 F, whose factor follows from the model's own. As both share
 * the centres, the error of the approximation largely cancels. This understates a large loss, since
 * an interpolant still depends a little on the omitted inputs. */
#pragma once

#include "model/fitted.h"

/* As ModelType.without, given the model's centres and its factor. */
bool inducing_without(const Fitted *self, const Points *centres, const Factor *factor,
                      const bool *omitted, double *log_evidence, Error *error);

/* Beside those of tuning theta, which comes first. */
double inducing_without_seconds(const Model *model);
double inducing_without_bytes(const Model *model, const FitSettings *settings, Pool counter);
