/* Outliers: rows that ruin the fit of the others, as a mistyped target or input does. */
#pragma once

#include "prepare/heat.h"
#include "prepare/loaded_rows.h"

/* Leaves them out of a file's rows, and names them in a note. It does not search if
 * dataset->verdicts already hold the choice for these rows. Otherwise, without a referee, every row
 * stays. */
bool outliers_set_aside(Config *config, Referee *referee, LoadedRows *train, Dataset *dataset,
                        Error *error);
