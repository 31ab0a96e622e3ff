/* The fields of a Table, which the reader of its format fills in. */
#pragma once

#include <locale.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/pool.h"

enum {
    TABLE_MAX_COLUMNS = 100000,
    TABLE_MAX_LINE = 16 << 20, /* bytes of one row of text */
};
#define TABLE_MAX_VALUE 1e100 /* so that sums of squares cannot overflow */

typedef struct {
    int64_t capacity; /* at least 1 */
    double *values;   /* [capacity x selected columns], column-major; NaN for a missing cell */
    int64_t *lines;   /* [capacity] each row's line, or in HDF5 its row, from 1; may be NULL */
    int64_t n_rows;   /* set by table_read: below capacity only at the end of the file */
} TableBlock;

typedef struct {
    const char *name;
    bool unnamed;        /* its cell in the header is empty, and the name is made up */
    const char *alias;   /* its name in a comment that stands for the header, or NULL */
    const char *rival;   /* its name in the line Table.rival_line, or NULL */
    const char *dataset; /* HDF5: the path of its dataset, without the first slash */
    int64_t n_rows;      /* HDF5 */
} TableColumn;

typedef struct {
    const char *path;
    TableColumn *columns;
    int n_columns;
    int64_t header_line;   /* 0 if there is none */
    int64_t rival_line;    /* a line above the header that could be one too */
    const char *naming;    /* why the columns have these names, if that could surprise, or NULL */
    struct NameKey *index; /* of names, aliases and rivals */
    int n_keys;
    locale_t locale; /* knows the letter cases of all scripts */

    int *selected;
    int n_selected;
    int n_optional; /* the first of the selected, which may turn out to be text and are then NaN */

    struct DelimitedFile *text; /* one of these two */
    struct Hdf5Table *hdf5;
    Pool pool;
} Table;

static inline const char *table_column_name(const Table *table, int column) {
    return table->columns[column].name;
}

/* What TableBlock.lines counts. */
static inline const char *table_row_word(const Table *table) {
    return table->text ? "line" : "row";
}

/* Whether none is NaN or past TABLE_MAX_VALUE. Far quicker than finding which. */
bool table_values_are_ordinary(const double *values, int64_t count);

/* Text from the file, short and printable, for a message. */
typedef struct {
    char text[48];
} Excerpt;
Excerpt table_excerpt(const char *text);
