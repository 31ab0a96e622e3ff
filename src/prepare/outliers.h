/* Outliers: rows that ruin the fit of the others, as a mistyped target or input does. */
#pragma once

#include "prepare/loaded_rows.h"

typedef struct {
    int count;
    int64_t rows[MAX_OUTLIERS]; /* increasing */
    double growth;              /* of the other rows' error, if these are fitted too */
} OutlierRows;

/* From the pilot's cheap fits to a fixed sample, so the answer depends on the rows alone. */
bool outliers_find(const Dataset *dataset, OutlierRows *outliers, Error *error);

/* Leaves them out of a file's rows, and names them in a note. It does not search again if
 * dataset->verdicts already holds the choice for these rows. */
bool outliers_set_aside(LoadedRows *train, Dataset *dataset, Error *error);
