/* The scale on which the target is modelled: its own, or that of a transform g. */
#pragma once

#include "grid/config.h"
#include "prepare/loaded_rows.h"

/* Replaces TRANSFORM_AUTO by the pilot's choice, for a target that must then be positive. *gain is
 * the log evidence under the transform less that under none. A choice needs CLEAR_GAIN. */
bool target_scale_choose(const Dataset *dataset, Transform *transform, double *gain, Error *error);

/* For rows from files. Resolves config->data.transform, refuses a row outside its domain, and
 * replaces every target t by g(t). It does not choose again if dataset->pilot already holds the
 * choice for these rows. */
bool target_scale_apply(LoadedRows *train, Config *config, Dataset *dataset, Error *error);

/* Once the rows are final: sets dataset->transform_evidence to n mean(ln g'(t)), the log Jacobian
 * that takes an evidence to the target's own units. */
bool target_scale_find_evidence(const Config *config, Dataset *dataset, Error *error);
