/* The column that data.group_by names. It is read apart from the inputs, since a row that lacks it
 * is still usable. Under data.random_intercept the models also get it, as a category. */
#pragma once

#include "grid/config.h"
#include "io/data/file_rows.h"

/* Right after selecting, with the table's `column` among the inputs: fills `groups`. If the column
 * is not an input of the job, it then leaves the selection. */
bool group_column_read(FileRows *rows, int column, bool is_input, RawGroups *groups,
                       Dataset *dataset, Error *error);

/* After that, for an input: makes it a number again if its levels are numbers, and not all whole.
 */
bool group_column_restore_numbers(FileRows *rows, int column, Error *error);

/* Once the training rows are settled: marks the dataset's input that is the group, after adding a
 * hidden one if there is none. A row with no group is a level of its own. Turns
 * data.random_intercept off if the group is a number, or has too many levels. */
bool group_column_add_intercept(Config *config, LoadedRows *train, Dataset *dataset, Error *error);

/* Gives settled test rows that hidden input. Their groups are empty, or have its codes. */
bool group_column_add_to_test(const Config *config, LoadedRows *test, const Dataset *dataset,
                              Error *error);
