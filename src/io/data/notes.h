/* Sentences for Dataset.notes on what the reading of a file left out. */
#pragma once

#include "io/data/file_rows.h"

/* On lines that were skipped and rows that were left out. `kind` is "" or "test ". */
bool notes_add_rows(Dataset *dataset, const FileRows *rows, const char *kind,
                    const LeftOut *left_out, Error *error);

/* On the input without which the most rows would be usable, if they would grow by a fifth. */
bool notes_add_costliest_input(Dataset *dataset, const FileRows *rows, const LeftOut *left_out,
                               bool inputs_are_named, Error *error);

/* On spellings of a column's levels that levels_join has joined, and on those that stay apart. */
bool notes_add_spellings(Dataset *dataset, const char *name, const Levels *levels,
                         const int64_t *n_rows, const int *joined, Error *error);

enum { LISTED_NAMES = 12 };

/* Names, of which the first few are spelled out. Starts as zeros. */
typedef struct {
    int count;
    char text[LISTED_NAMES * (sizeof(Excerpt) + 4)];
} ColumnList;

void column_list_add(ColumnList *list, const char *name);

/* "VERB 2 columns REASON: 'a', 'b'.", unless there are none. */
bool notes_add_list(Dataset *dataset, const char *verb, const ColumnList *list, const char *reason,
                    Error *error);
