/* The columns that the datasets of an HDF5 file give. */
#pragma once

#include <hdf5.h>

#include "io/table/format.h"

/* The axis along which a dataset has its columns: the only one after the first that is longer than
 * 1, or else the second; -1 if there are several. `shape` has at least two items. */
int listing_column_axis(const hsize_t *shape, int rank);

/* Sets the table's columns, and its `naming`. */
bool listing_read(hid_t file, Table *table, Error *error);
