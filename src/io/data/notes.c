#include "io/data/notes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool notes_add(Dataset *dataset, const char *sentence, Error *error) {
    Names *notes = &dataset->notes;
    const char **items = POOL_NEW(&dataset->pool, const char *, notes->count + 1);
    TRY(succeeded(pool_status(&dataset->pool), error));
    for (int i = 0; i < notes->count; i++)
        items[i] = notes->items[i];
    items[notes->count] = sentence;
    *notes = (Names){items, notes->count + 1};
    return true;
}

static bool add_row_list(Dataset *dataset, const RowList *list, const char *kind,
                         const char *reason, const char *row_word, Error *error) {
    if (list->count == 0)
        return true;
    char lines[LISTED_LINES * 24] = "";
    for (int i = 0, length = 0; i < MIN(list->count, LISTED_LINES); i++)
        length += snprintf(lines + length, sizeof lines - length, "%s%" PRId64, i ? ", " : "",
                           list->lines[i]);
    const char *plural = list->count == 1 ? "" : "s";
    return notes_add(dataset,
                     pool_printf(&dataset->pool, "Left out %" PRId64 " %srow%s %s: %s%s %s%s.",
                                 list->count, kind, plural, reason, row_word, plural, lines,
                                 list->count > LISTED_LINES ? " and later" : ""),
                     error);
}

bool notes_add_rows(Dataset *dataset, const FileRows *rows, const char *kind,
                    const LeftOut *left_out, Error *error) {
    return add_row_list(dataset, &left_out->missing, kind, "with a missing value", rows->row_word,
                        error) &&
           add_row_list(dataset, &left_out->weightless, kind, "of weight 0", rows->row_word, error);
}

enum { LISTED_NAMES = sizeof((ColumnList){0}.text) / (sizeof(Excerpt) + 4) };

void column_list_add(ColumnList *list, const char *name) {
    const size_t length = strlen(list->text);
    if (list->count++ < LISTED_NAMES)
        snprintf(list->text + length, sizeof list->text - length, "%s'%s'", length ? ", " : "",
                 table_excerpt(name).text);
}

bool notes_add_columns(Dataset *dataset, const ColumnList *list, const char *reason, Error *error) {
    if (list->count == 0)
        return true;
    return notes_add(dataset,
                     pool_printf(&dataset->pool, "Left out %d column%s %s: %s%s.", list->count,
                                 list->count == 1 ? "" : "s", reason, list->text,
                                 list->count > LISTED_NAMES ? " and others" : ""),
                     error);
}
