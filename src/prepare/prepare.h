/* Every statistical decision between loading the rows and planning the job, in this order:
 *
 *   1. For a file: drop copies, set outliers aside, and note codes such as -999.
 *   2. Race for the target's scale and, if the config lists none, the models. Expand the grid.
 *   3. Merge copied rows, if the grid could interpolate them. The rows are now final.
 *   4. Survey the custom terms.
 *   5. Find the transform's evidence, the groups, any sweeps and the median weight.
 *   6. Bring the test rows into line with the fit. */
#pragma once

#include "grid/grid.h"
#include "prepare/heat.h"
#include "prepare/loaded_rows.h"

/* The dataset has its sources and the names and kinds of its columns. This fills in its statistics
 * and resolves the config. Free the grid whether or not it succeeds.
 *
 * Without a referee no heat is run. Unless the dataset holds the verdicts of a checkpoint, the job
 * is then the costliest that they could lead to. */
bool prepare_job(Config *config, Referee *referee, LoadedRows *train, LoadedRows *test,
                 Dataset *dataset, Grid *grid, Error *error);
