/* Under data.missing: auto, which negative numbers of nines are missing in each column. */
#pragma once

#include "io/data/file_rows.h"

/* After sifting: judges each column whose least value is such a number, unless it has been judged.
 * Only then are the rows read again. If any are `found` to be missing, the dataset records and
 * notes them, and the rows must be sifted again. */
bool nines_find(FileRows *rows, const Survey *survey, Dataset *dataset, bool *found, Error *error);

/* Makes NaN of dataset->missing's codes among the targets of a curve. These share their units, so
 * they are judged as one column. */
bool nines_blank_curves(HeldRows *targets, Dataset *dataset, Error *error);

/* The limit for new rows of those targets, from the usable ones. */
double nines_limit_of_curves(const HeldRows *targets);

/* After columns_name: gives the dataset's columns the limits for other files. */
void nines_set_limits(const Survey *survey, Dataset *dataset);
