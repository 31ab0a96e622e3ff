/* The datasets of an HDF5 file as a Table. table.h has the contracts. */
#pragma once

#include "io/table/format.h"

/* Whether this is an ordinary file in HDF5, whatever it holds. */
bool table_is_hdf5(const char *path);

bool hdf5_open(Table *table, Error *error);   /* close it whether or not this succeeds */
bool hdf5_select(Table *table, Error *error); /* may be called again */
bool hdf5_read(Table *table, TableBlock *block, Error *error);
void hdf5_close(Table *table);

/* Any rows of the selected columns, into values[stride x n_selected], and the memory for that. */
bool hdf5_read_span(Table *table, Span rows, double *values, int64_t stride, Error *error);
int64_t hdf5_cache_bytes(const Table *table);
