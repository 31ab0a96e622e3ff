/* A user's data file as named columns of numbers, read in blocks with constant memory. It is
 * delimited text or HDF5, told apart by content. docs/data.md has the rules. Every message names
 * the file, and the line and column where there is one. */
#pragma once

#include "base/error.h"
#include "base/numbers.h"

enum {
    TABLE_MAX_COLUMNS = 100000,
    TABLE_MAX_LINE = 16 << 20, /* bytes of one row of text */
};
#define TABLE_MAX_VALUE 1e100 /* so that sums of squares cannot overflow */

typedef struct Table Table;

/* Whether this is an ordinary file in HDF5, whatever it holds. */
bool table_is_hdf5(const char *path);

/* Text may also come from a pipe. *table is NULL on failure. */
bool table_open(const char *path, Table **table, Error *error);
void table_close(Table *table); /* accepts NULL */

/* Text columns have the names in the header, or "1", "2", ... if there is none. In HDF5 the 1-D
 * dataset /t is the column "t", and the N x D dataset /x is the columns "x_1" to "x_D". The table
 * owns the names. */
int table_n_columns(const Table *table);
const char *table_column_name(const Table *table, int column);

/* The column with this name, or else with this name in another letter case; -1 if there is none.
 * Fails if several match. */
bool table_find(const Table *table, const char *name, int *column, Error *error);

/* The same, but a missing column is an error, which lists those that there are. */
bool table_require(const Table *table, const char *name, int *column, Error *error);

/* Chooses the columns to read, once and before the first read. Copies `columns`, which may repeat.
 * Cells of other columns are never judged. */
bool table_select(Table *table, const int *columns, int n_columns, Error *error);

typedef struct {
    int64_t capacity; /* at least 1 */
    double *values;   /* [capacity x selected columns], column-major; NaN for a missing cell */
    int64_t *lines;   /* [capacity] each row's line, or in HDF5 its row, from 1; may be NULL */
    int64_t n_rows;   /* set by table_read: below capacity only at the end of the file */
} TableBlock;

/* The next rows. Blank lines and comments are not rows; a row with missing cells is. Every value
 * is NaN or at most TABLE_MAX_VALUE in size: any other cell is bad input. */
bool table_read(Table *table, TableBlock *block, Error *error);

/* What TableBlock.lines counts: "line" or "row". */
const char *table_row_word(const Table *table);
