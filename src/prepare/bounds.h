/* The bounds of the target. Under `data.bounds: auto`, its least or greatest value is one where
 *
 *   - rows pile up on it, by more than rounding explains; or
 *   - it is a natural end that several rows reach: 0, or 1 or 100 for a share; or
 *   - it is 0, and the target is a count; or
 *   - the target has only two values. */
#pragma once

#include "grid/config.h"
#include "prepare/loaded_rows.h"

/* Resolves data.bounds, or refuses a row that is outside those given, and sets
 * dataset->is_two_valued. The targets must still be in their own units. */
bool bounds_resolve(LoadedRows *train, Config *config, Dataset *dataset, Error *error);
