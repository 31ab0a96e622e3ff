/* Finds the inputs that rows/swept.h describes. */
#pragma once

#include "prepare/loaded_rows.h"

/* Once the rows are final: sets the columns and values of dataset->swept. */
bool sweeps_find(LoadedRows *train, Dataset *dataset, Error *error);
