/* What table.c shares with its two formats, and what loading a job needs beyond table.h. */
#pragma once

#include <locale.h>

#include "base/pool.h"
#include "io/table/table.h"

typedef struct {
    const char *name;
    bool unnamed;        /* its cell in the header is empty, and the name is made up */
    const char *alias;   /* its name in a comment that stands for the header, or NULL */
    const char *rival;   /* its name in the line Table.rival_line, or NULL */
    const char *dataset; /* HDF5: the path of its dataset, without the first slash */
    int64_t n_rows;      /* HDF5 */
} TableColumn;

struct Table {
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

    struct TextTable *text; /* one of these two */
    struct Hdf5Table *hdf5;
    Pool pool;
};

/* If `name` is an alias, the aliases become the columns' names. */
void table_prefer_aliases(Table *table, const char *name);

/* The columns of the HDF5 dataset with this path; none if there is no such dataset. */
Span table_find_dataset(const Table *table, const char *path);

/* Whether none is NaN or past TABLE_MAX_VALUE. Far quicker than finding which. */
bool table_values_are_ordinary(const double *values, int64_t count);

/* Text from the file, short and printable, for a message. */
typedef struct {
    char text[48];
} Excerpt;
Excerpt table_excerpt(const char *text);

/* Each format fills in the columns when it opens, and is closed whether or not that succeeds. */
bool text_open(Table *table, Error *error);
bool text_select(Table *table, Error *error);
bool text_read(Table *table, TableBlock *block, Error *error);
void text_close(Table *table);

/* Once every row is read: whether this selected, optional column is more words than numbers. */
bool text_is_words(const Table *table, int selected);

bool hdf5_open(Table *table, Error *error);
bool hdf5_select(Table *table, Error *error); /* may be called again */
bool hdf5_read(Table *table, TableBlock *block, Error *error);
void hdf5_close(Table *table);

/* Any rows of the selected columns, into values[stride x n_selected]. */
bool hdf5_read_span(Table *table, Span rows, double *values, int64_t stride, Error *error);

/* The memory that reading them takes. */
int64_t hdf5_cache_bytes(const Table *table);
