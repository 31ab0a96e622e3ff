/* The targets of a job with data.together, which are read in a pass of their own. */
#pragma once

#include "grid/config.h"
#include "rows/held.h"

/* Every row of data.file, with NaN for a missing cell. The config's names become those of the
 * file. `memory` is the most bytes to hold, or 0. Free the rows whether or not it succeeds.
 * The dataset gets the codes for a missing value, and a note on them. */
bool target_rows_read(Config *config, int64_t memory, HeldRows *targets, Dataset *dataset,
                      Error *error);
