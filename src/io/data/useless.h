/* Default inputs that are left out. The dataset's notes name them. */
#pragma once

#include "io/data/file_rows.h"

/* Before sifting: labels, row numbers, and columns with at most one value. */
bool useless_drop_raw(FileRows *rows, Dataset *dataset, Error *error);

/* After sifting: the inputs that are missing in most rows that have a target, unless all are. */
bool useless_drop_sparse(FileRows *rows, const LeftOut *left_out, Dataset *dataset, bool *dropped,
                         Error *error);

/* After sifting: those that are constant on the usable rows. */
bool useless_drop_constant(FileRows *rows, const Survey *survey, Dataset *dataset, bool *dropped,
                           Error *error);

/* After sifting: those of prepare/join_counters.h. `loaded` describes the same rows. */
bool useless_drop_join_counters(FileRows *rows, LoadedRows *loaded, Dataset *dataset, bool *dropped,
                                Error *error);
