/* Cells of an HDF5 file that are categories or dates. */
#pragma once

#include <hdf5.h>

#include "io/table/format.h"

/* Reads these rows of a dataset of strings, which `space` has selected, as the column's kind. */
bool labels_read_strings(Table *table, TableColumn *column, hid_t dataset, hid_t space, Span rows,
                         double *values, Error *error);

/* Turns numbers into level codes. Those of an enum stand for its names. */
bool labels_code_numbers(Table *table, TableColumn *column, hid_t dataset, double *values,
                         int64_t count, Error *error);
