/* The rows of a data file as a RowSource. They start raw, with missing cells and zero weights.
 * Sifting indexes the usable ones, a slab of rows at a time. Settling then holds them in memory,
 * except for long HDF5 data, whose slabs are read again whenever they are needed. */
#pragma once

#include "io/table/table.h"
#include "prepare/loaded_rows.h"

typedef struct {
    int64_t first_usable; /* usable rows before it */
    uint64_t hash;        /* of its usable rows, to notice if the file changes */
} Slab;

typedef struct FileRows {
    RowSource source;
    bool weighted;
    bool has_sigma;       /* the file holds sigma, where the weight is 1/sigma^2 */
    const char *row_word; /* "line" or "row" */
    int64_t memory;       /* the most bytes that may be held; 0 for no limit */
    int64_t most_bytes;   /* the most that were asked for */
    MissingCodes missing; /* as the table has them, for other ranks */
    HeldRows held;        /* the inputs, the target and any weights */
    bool held_is_shared;  /* and so not to be freed */

    Table *table; /* NULL once the usable rows are held */
    int64_t n_raw, n_slabs;
    Slab *slabs;    /* [n_slabs + 1] */
    RowBlock slab;  /* the usable rows of one slab; its capacity is the raw rows of a slab */
    int64_t *lines; /* of those rows */
    const double *stand_in; /* [n_raw] read in place of the target, or NULL */
    Revision revision;      /* of every slab as it is read */
    int64_t loaded;         /* which slab is in `slab`, or -1 */
    Pool pool;
} FileRows;

enum { LISTED_LINES = 5 };

typedef struct {
    int64_t count, lines[LISTED_LINES];
} ListedRows;

typedef struct {
    ListedRows missing, weightless;
    int first_gap; /* the selected column of the first missing value */
    int64_t *gaps; /* by selected column: the missing cells of those rows; the survey owns these */
    int64_t *lone_gaps; /* the same, but only in rows that have their target and weight */
    int64_t *sole_gaps; /* the same, but only in rows that lack nothing else */
    int64_t n_lone;     /* rows that lack only inputs */
} LeftOut;

/* Opens the table, as table_open does. Free the rows whether or not this succeeds. */
bool file_rows_open(const char *path, const LineRange *lines, const MissingCodes *missing,
                    int64_t memory, FileRows *rows, Error *error);
void file_rows_free(FileRows *rows);

/* Before selecting: reads a column as a job has it. All levels that the job lacks share one code.
 */
bool file_rows_expect(FileRows *rows, int column, const Column *known, Error *error);

/* Selects n_inputs inputs, the target and, if `weighted`, the weights. Text is read whole. */
bool file_rows_select(FileRows *rows, const int *columns, int n_inputs, bool weighted,
                      Error *error);

/* Before the rows are settled: reads raw slab `index` into rows->slab. */
bool file_rows_read_raw(FileRows *rows, int64_t index, int64_t *n_rows, Error *error);

/* Before the rows are settled: keeps the selected columns with keep[column]. */
bool file_rows_keep_columns(FileRows *rows, const bool *keep, Error *error);

/* Indexes and surveys the usable rows. */
bool file_rows_sift(FileRows *rows, Survey *survey, LeftOut *left_out, Error *error);

/* After sifting: holds the usable rows in memory, unless they are long and in HDF5. */
bool file_rows_settle(FileRows *rows, Error *error);

/* The same however long they are, for rows that are not yet held. */
bool file_rows_hold(FileRows *rows, Error *error);

/* Takes these usable rows over, in place of any others. */
void file_rows_adopt(FileRows *rows, HeldRows held, int n_inputs, bool weighted);

/* Fails, as bad input, if this many bytes cannot be held. */
bool file_rows_check_memory(FileRows *rows, const char *path, int64_t bytes, Error *error);

/* The line, or the row of an HDF5 file, of a usable row. */
bool file_rows_line(FileRows *rows, int64_t row, int64_t *line, Error *error);

/* For LoadedRows whose source is that of a settled FileRows. */
extern const RowStore file_rows_store;

/* What each rank needs to read them, beside any held rows. */
int64_t file_rows_reader_bytes(const FileRows *rows);

/* For long data on another rank: opens the file with the columns and the index that rank 0 found.
 * `shape` is a copy of rank 0's FileRows, so its pointers must not be followed. */
bool file_rows_reopen(const char *path, const Column *columns, const FileRows *shape,
                      const Slab *slabs, FileRows *rows, Error *error);
