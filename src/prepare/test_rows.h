/* The rows of data.test have no say in the fit, so they are brought into line with it last. */
#pragma once

#include "grid/grid.h"
#include "prepare/loaded_rows.h"

/* Leaves out, with a note, the rows that the target's transform or some model's logarithm cannot
 * take, and transforms the targets of the others. Fails if none is left. */
bool test_rows_conform(LoadedRows *test, Transform transform, const Grid *grid, Dataset *dataset,
                       Error *error);
