/* Which columns of a data file a job uses, and as what. */
#pragma once

#include "grid/config.h"
#include "io/data/file_rows.h"

/* Selects what the config names. If it names no inputs, they are the other columns that are of use;
 * the dataset's notes name the rest. Fills `groups` if the config asks for them. */
bool columns_select(const Config *config, FileRows *rows, Dataset *dataset, RawGroups *groups,
                    Error *error);

/* Describes the selected columns in the dataset. Each name must lead back to its column. */
bool columns_name(const FileRows *rows, Dataset *dataset, Error *error);

/* Selects the dataset's columns in the test file, and the weights if it has them. A hidden input
 * goes into `groups`, if the file has it. */
bool columns_select_test(const Config *config, Dataset *dataset, FileRows *rows, RawGroups *groups,
                         Error *error);
