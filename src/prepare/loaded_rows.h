/* All that prepare/ knows of a job's training or test rows, and all that it may ask of io/, which
 * stores them. A row is an index into the source. Its line is its place in the file, counted from
 * 1, and stays the same when other rows are left out. */
#pragma once

#include "predict/transform.h"
#include "rows/held.h"
#include "rows/survey.h"

/* Lines to leave out, and a transform of the target. Zeros change nothing. */
typedef struct {
    int n_lines;
    int64_t lines[MAX_OUTLIERS];
    Transform transform;
    bool reweighs; /* the weights are of stated errors, which follow the transform */
} Revision;

/* The level of data.group_by on every line of the file, usable or not. Empty without that key. */
typedef struct {
    int64_t *lines;
    int32_t *levels; /* -1 where it is missing */
    int64_t count, n_levels;
    const char *name;         /* as the file spells it */
    const char **level_names; /* NULL past MAX_CATEGORY_LEVELS */
    Pool pool;
} RawGroups;

typedef struct {
    RowSource *source;            /* NULL if the job has no such rows */
    const struct RowStore *store; /* NULL unless they come from a file */
    const char *path, *row_word;  /* for messages, such as "data.csv" and "line" */
    Survey survey;                /* empty for generated test rows */
    RawGroups groups;
    bool has_sigma; /* their weights are of stated errors */
} LoadedRows;

/* `revise` and `replace` keep the survey up to date. */
typedef struct RowStore {
    bool (*line_of)(const LoadedRows *rows, int64_t row, int64_t *line, Error *error);
    bool (*revise)(LoadedRows *rows, Revision revision, Error *error);
    /* Fails, as bad input, if so many more bytes do not fit beside the rows. */
    bool (*reserve)(LoadedRows *rows, int64_t bytes, Error *error);
    /* Takes over these rows, which have weights, even if it fails. */
    bool (*replace)(LoadedRows *rows, HeldRows held, Error *error);
} RowStore;

/* The first row with this value in a column of the survey, or else the last row. */
bool loaded_rows_find(LoadedRows *rows, int column, double value, int64_t *row, Error *error);

/* Always fails, as bad input, with "PATH: line 12: " and then the formatted text. */
bool loaded_rows_refuse(const LoadedRows *rows, int64_t row, Error *error, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
