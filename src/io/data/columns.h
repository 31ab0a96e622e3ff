/* Which columns of a data file a job uses. */
#pragma once

#include "grid/config.h"
#include "io/data/file_rows.h"

/* Selects what the config names. If it names no inputs, that is every other column but those of
 * text, of row numbers, or with at most one value; the dataset's notes name these. */
bool columns_select(const Config *config, FileRows *rows, Dataset *dataset, Error *error);

/* Drops the inputs that the survey of the usable rows found constant, with a note. */
bool columns_drop_constant(FileRows *rows, const Survey *survey, Dataset *dataset, bool *dropped,
                           Error *error);

/* Copies the names of the selected columns to the dataset. Each must lead back to its column. */
bool columns_name(const FileRows *rows, Dataset *dataset, Error *error);

/* Selects the dataset's columns in the test file, and the weights if it has them. */
bool columns_select_test(const Config *config, const Dataset *dataset, FileRows *rows,
                         Error *error);
