/* The fields of a Table, which the reader of its format fills in. */
#pragma once

#include <locale.h>

#include "base/numbers.h"
#include "io/table/levels.h"
#include "rows/column.h"
#include "rows/missing.h"

enum {
    TABLE_MAX_COLUMNS = 100000,
    TABLE_MAX_LINE = 16 << 20,   /* bytes of one row of text */
    TABLE_MAX_LEVELS = 10000000, /* met in one column */
    TABLE_MAX_RIVALS = 8,
};

typedef struct {
    int64_t capacity; /* at least 1 */
    double *values;   /* [capacity x selected columns], column-major; NaN for a missing cell */
    int64_t *lines;   /* [capacity] each row's line, or in HDF5 its row, from 1; may be NULL */
    int64_t n_rows;   /* set by table_read: below capacity only at the end of the file */
} TableBlock;

/* Why an HDF5 dataset cannot be read. */
typedef enum { OBSTACLE_NONE, OBSTACLE_UNOPENED, OBSTACLE_UNSUPPORTED } Obstacle;

typedef struct {
    const char *name;
    bool unnamed;      /* its cell in the header is empty, and the name is made up */
    const char *alias; /* a second name: from a comment above the rows, or its number; or NULL */
    ColumnKind
        kind; /* how its cells are read; numbers, unless table_expect or table_guess says more */
    ColumnKind likely; /* what its first cells, or its type, suggest */
    bool undecided;    /* those cells are all missing, so the first that is not decides `likely` */
    bool guessed;      /* `kind` follows `likely` */
    bool is_declared;  /* the file says that it is a category, so its spellings never join */
    bool is_known;     /* its levels started as a job's */
    bool has_stamps;   /* `likely` is a date, for cells such as 20241231 */
    double missing_limit; /* as in rows/missing.h; at first -INFINITY */
    Levels *levels;       /* met so far, once it is read as a category */

    const char *dataset; /* HDF5: the path of its dataset, without the first slash */
    int64_t n_rows;      /* HDF5 */
    bool transposed;     /* HDF5: rows run along a later dimension than the first */
    bool is_auxiliary;   /* HDF5: it only describes another column, as the bounds of a time do */
    bool is_typed;       /* HDF5: its dataset names its columns, and so `likely` is no guess */
    Obstacle obstacle;   /* HDF5 */
} TableColumn;

/* A line above the header that could be the header too. */
typedef struct {
    int64_t line;
    const char **names; /* [n_columns], NULL where it has none */
    bool above_units;   /* no line between it and the rows could be a row */
} RivalHeader;

typedef struct {
    const char *path;
    TableColumn *columns;
    int n_columns;
    int64_t header_line;                  /* 0 if there is none */
    RivalHeader rivals[TABLE_MAX_RIVALS]; /* from the top down */
    int n_rivals;
    int64_t last_heading; /* the last line of names or units; those past header_line are skipped */
    int64_t stray_line;   /* above the table: a line that looks like a row, or 0 */
    int64_t footer_line;  /* once the rows are read: where text below them starts, or 0 */
    bool odd_header; /* it holds numbers that do not look like names, so it may be a damaged row */
    bool has_plain_header; /* it is text, and no row can have been taken for its header */
    bool takes_numbers;    /* the caller's choice: under such a header, 3 names the third column */
    const char *naming;    /* why the columns have these names, if that could surprise, or NULL */
    struct NameKey *index; /* of names, aliases and rivals */
    int n_keys;
    locale_t locale; /* knows the letter cases of all scripts */

    MissingCodes missing; /* the caller's to set; at first none */
    int *selected;
    int n_selected;
    int n_optional; /* the first of the selected, whose guessed kind may turn out to be wrong */

    struct DelimitedFile *text; /* one of these two */
    struct Hdf5Table *hdf5;
    Pool pool;
} Table;

static inline const char *table_column_name(const Table *table, int column) {
    return table->columns[column].name;
}

/* `place` is among the selected columns. */
static inline TableColumn *table_selected(const Table *table, int place) {
    return &table->columns[table->selected[place]];
}

/* What TableBlock.lines counts. */
static inline const char *table_row_word(const Table *table) {
    return table->text ? "line" : "row";
}

/* From here on, the column is read as a category of at most `most` levels. */
bool table_begin_levels(Table *table, TableColumn *column, int most, Error *error);

/* The code of a cell in a category, as from levels_code or levels_declare. Control characters
 * become spaces. */
bool table_level_code(Table *table, TableColumn *column, char *text, bool is_declared, double *code,
                      Error *error);

/* Replaces control characters with spaces. */
void table_flatten(char *text);

/* Whether none is NaN or past MAX_CELL_VALUE. Far quicker than finding which. */
bool table_values_are_ordinary(const double *values, int64_t count);
