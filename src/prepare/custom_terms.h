/* One pass over the rows for a grid's custom terms. */
#pragma once

#include "grid/grid.h"
#include "prepare/loaded_rows.h"

/* Refuses a term that is not finite on a training or test row, and one that is constant unless it
 * is raw. Puts the mean and sd of each in dataset->term_scales. */
bool custom_terms_survey(const Grid *grid, const LoadedRows *train, const LoadedRows *test,
                         Dataset *dataset, Error *error);
