/* Rows that were pasted twice look like measurements with no noise, and make the evidence of a
 * model that interpolates unbounded. Merged into one weighted row, they do not. */
#pragma once

#include "grid/grid.h"
#include "prepare/loaded_rows.h"

/* Whether to look for copies. Unless the config decides, they matter if the largest model has at
 * least half as many functions as there are distinct inputs, and no input row occurs with two
 * different targets. */
bool copies_matter(Duplicates rule, const Survey *survey, const Grid *grid);

/* Rows with the same inputs and target become the first of them, with the sum of their weights.
 * Sets dataset->n_merged, and adds a note unless that is 0. */
bool copies_merge(LoadedRows *rows, Dataset *dataset, Error *error);
