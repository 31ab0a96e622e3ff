/* The scale on which the target is modelled: its own, or that of a transform g. */
#pragma once

#include "grid/config.h"
#include "prepare/loaded_rows.h"

typedef unsigned ScaleSet;
#define SCALE_BIT(transform) (1U << (transform))

/* Those that may compete. If the config names one, a row outside its domain is refused. */
bool target_scales(LoadedRows *train, const Config *config, const Dataset *dataset,
                   ScaleSet *scales, Error *error);

/* Once the rows are final: sets dataset->transform_evidence to n mean(ln g'(t)), the log Jacobian
 * that takes an evidence to the target's own units. */
bool target_scale_find_evidence(const Config *config, Dataset *dataset, Error *error);
