/* Outliers: rows that ruin the fit of the others, as a mistyped target or input does. */
#pragma once

#include "prepare/trial.h"

#define CLEAR_GAP 2.0  /* an outlier's residual is so many times the largest of the others' */
#define GROSS_GAP 50.0 /* no long tail, and no feature of a function, explains this */

enum { ROWS_PER_OUTLIER = 20 };

/* Leaves them out of a file's rows, and names them in a note. It does not search if
 * dataset->verdicts already hold the choice for these rows. Otherwise, without a referee, every row
 * stays. */
bool outliers_set_aside(Config *config, Referee *referee, LoadedRows *train, Dataset *dataset,
                        Error *error);

/* Starts dataset->verdicts afresh, with these outliers. */
bool outliers_record(const LoadedRows *train, RowList found, Dataset *dataset, Error *error);

/* What leaves them out. */
Revision outliers_revision(const Verdicts *verdicts);
