/* A user's data file as named columns of doubles, read in blocks with constant memory. It is
 * delimited text or HDF5, told apart by content. docs/data.md has the rules. Every message names
 * the file, and the line and column where there is one. */
#pragma once

#include "io/table/hdf5/reader.h"
#include "io/table/text/reader.h"

/* Text may also come from a pipe, and its columns are named by its header, or "1", "2", ... In HDF5
 * the dataset /t is the column "t", and an N x D dataset /x is "x_1" to "x_D". NULL on failure.
 * `lines` are those of text that hold the table; NULL where the user has no way to choose them. */
bool table_open(const char *path, const LineRange *lines, Table **table, Error *error);
void table_close(Table *table); /* accepts NULL */

/* Where several lines could name the columns, takes the one that has this name. */
bool table_choose_header(Table *table, const char *name, Error *error);

/* The columns of the HDF5 dataset with this path; none if there is no such dataset. */
Span table_find_dataset(const Table *table, const char *path);

/* The column with this name, or else with this name in another letter case; -1 if there is none.
 * Fails if several match. */
bool table_find(const Table *table, const char *name, int *column, Error *error);

/* The same, but a missing column is an error, which lists those that there are. */
bool table_require(const Table *table, const char *name, int *column, Error *error);

/* Before selecting: how to read a column that need not be numbers. A category starts with these
 * levels, and any others get the next codes. */
bool table_expect(Table *table, int column, ColumnKind kind, Names levels, Error *error);

/* The same, but the file decides. A category then tells apart at most MAX_CATEGORY_LEVELS levels.
 */
void table_guess(Table *table, int column);

/* Chooses the columns to read, once and before the first read. Copies `columns`, which may repeat.
 * Cells of other columns are never judged. */
bool table_select(Table *table, const int *columns, int n_columns, Error *error);

/* The next rows. Blank lines and comments are not rows; a row with missing cells is. Every value
 * is NaN or at most MAX_CELL_VALUE in size: any other cell is bad input. */
bool table_read(Table *table, TableBlock *block, Error *error);

/* Reading finds the codes of table->missing in categories and dates. This finds those in numbers,
 * whose limits may be known only later. `values` is [stride x selected columns]. */
void table_blank_codes(const Table *table, double *values, int64_t stride, int64_t n_rows);
