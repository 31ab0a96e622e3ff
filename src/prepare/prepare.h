/* Every statistical decision between loading the rows and planning the job, in this order:
 *
 *   1. For a file: drop copies, set outliers aside, note codes such as -999, and choose the
 *      target's scale.
 *   2. Choose the default grid, if the config lists no models, and expand the grid.
 *   3. Merge copied rows, if the grid could interpolate them. The rows are now final.
 *   4. Survey the custom terms.
 *   5. Find the replicates, the transform's evidence, the groups and the median weight.
 *   6. Bring the test rows into line with the fit. */
#pragma once

#include "grid/grid.h"
#include "prepare/loaded_rows.h"

/* The dataset has its sources and the names and kinds of its columns. This fills in its statistics
 * and resolves the config. Free the grid whether or not it succeeds. */
bool prepare_job(Config *config, LoadedRows *train, LoadedRows *test, Dataset *dataset, Grid *grid,
                 Error *error);
