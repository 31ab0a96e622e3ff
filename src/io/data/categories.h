/* The levels of a job's categories: those of its usable rows, in sorted order. So their codes
 * depend neither on the order of the rows nor on rows that were left out. */
#pragma once

#include "io/data/file_rows.h"

/* After sifting and columns_name: sets the levels in the dataset, recodes the rows, and surveys
 * them again. */
bool categories_settle(FileRows *rows, Survey *survey, Dataset *dataset, Error *error);
