/* The models to try when the user names none. */
#pragma once

#include "grid/grid.h"

/* Fills config->entries, from the config's pool, so that the config runs the same grid again. Call
 * it after the survey of the data and before grid_create. It may read dataset->train. */
bool default_grid_choose(Config *config, const Dataset *dataset, Error *error);

/* `replicates: auto` for such a grid: the usual number, or fewer where that would be slow. */
int default_replicates(const Grid *grid, const Dataset *dataset);
