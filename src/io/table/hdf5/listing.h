/* The columns that the datasets of an HDF5 file give. */
#pragma once

#include <hdf5.h>

#include "io/table/format.h"

/* Sets the table's columns, and its `naming`. */
bool listing_read(hid_t file, Table *table, Error *error);
