/* One pass over the rows for a grid's custom terms. */
#pragma once

#include "grid/grid.h"

/* Refuses a term that is not finite on a training or test row, and one that is constant unless it
 * is raw. Gives the others their mean and sd, in the grid and in dataset->term_scales. */
bool terms_survey(const DataConfig *data, Grid *grid, Dataset *dataset, Error *error);
