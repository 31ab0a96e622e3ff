/* The models to try when the user names none. */
#pragma once

#include "grid/grid.h"

/* Fills config->entries, from the config's pool, so that the config runs the same grid again. Call
 * it after the survey of the data and before grid_create. It may read dataset->train.
 *
 * On many rows the largest models are cut to save time, except those named in `detail`. With a NULL
 * `detail` it gives the grid for the trial of sizes, which holds both the cut and the uncut models.
 * *is_cut says whether there is anything to cut. */
bool default_grid_choose(Config *config, const Dataset *dataset, const Detail *detail, bool *is_cut,
                         Error *error);

/* `replicates: auto` for such a grid: the usual number, or fewer where that would be slow. */
int default_replicates(const Grid *grid, const Dataset *dataset);
