/* Sentences for Dataset.notes. */
#pragma once

#include "io/data/file_rows.h"

/* `sentence` is from the dataset's pool, and NULL if that ran out. */
bool notes_add(Dataset *dataset, const char *sentence, Error *error);

/* `kind` is "" or "test ". */
bool notes_add_rows(Dataset *dataset, const FileRows *rows, const char *kind,
                    const LeftOut *left_out, Error *error);

/* Names of columns, of which the first few are spelled out. Starts as zeros. */
typedef struct {
    int count;
    char text[12 * (sizeof(Excerpt) + 4)];
} ColumnList;

void column_list_add(ColumnList *list, const char *name);
bool notes_add_columns(Dataset *dataset, const ColumnList *list, const char *reason, Error *error);
