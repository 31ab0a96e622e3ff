#include "io/data/notes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool add_row_list(Dataset *dataset, const ListedRows *list, const char *kind,
                         const char *reason, const char *row_word, const char *more, Error *error) {
    if (list->count == 0)
        return true;
    char lines[LISTED_LINES * 24] = "";
    for (int i = 0, length = 0; i < MIN(list->count, LISTED_LINES); i++)
        length += snprintf(lines + length, sizeof lines - length, "%s%" PRId64, i ? ", " : "",
                           list->lines[i]);
    const char *plural = list->count == 1 ? "" : "s";
    return ADD_NOTE(dataset, error, "Left out %" PRId64 " %srow%s %s: %s%s %s%s.%s", list->count,
                    kind, plural, reason, row_word, plural, lines,
                    list->count > LISTED_LINES ? " and later" : "", more);
}

/* " Missing: 3 in 'x', 1 in 't'.", for the columns that lack the most. NULL if the pool runs out.
 */
static const char *describe_gaps(const Table *table, const int64_t *gaps, Pool *pool) {
    const char *text = " Missing:";
    for (int n = 0, last = -1; text; n++) {
        int next = -1;
        for (int k = 0; k < table->n_selected; k++) {
            const bool is_later =
                last < 0 || gaps[k] < gaps[last] || (gaps[k] == gaps[last] && k > last);
            next = is_later && gaps[k] > (next < 0 ? 0 : gaps[next]) ? k : next;
        }
        if (next < 0 || n == LISTED_LINES)
            return pool_printf(pool, "%s%s.", text, next < 0 ? "" : " and more in other columns");
        text = pool_printf(pool, "%s%s %" PRId64 " in '%s'", text, n ? "," : "", gaps[next],
                           text_excerpt(table_selected(table, next)->name).text);
        last = next;
    }
    return NULL;
}

static bool add_skipped_lines(Dataset *dataset, const Table *table, const char *kind,
                              Error *error) {
    const int64_t first = table->header_line + 1, last = table->last_heading;
    if (last == first)
        TRY(ADD_NOTE(dataset, error, "Skipped %sline %" PRId64 ", below the header, as units.",
                     kind, first));
    if (last > first)
        TRY(ADD_NOTE(dataset, error,
                     "Skipped %slines %" PRId64 " to %" PRId64 ", below the header, as units.",
                     kind, first, last));
    if (table->stray_line > 0)
        TRY(ADD_NOTE(dataset, error,
                     "Skipped %sline %" PRId64
                     ", which looks like a row, but has text between it and the table.",
                     kind, table->stray_line));
    return table->footer_line == 0 ||
           ADD_NOTE(dataset, error, "Skipped the text below the %srows, from line %" PRId64 ".",
                    kind, table->footer_line);
}

bool notes_add_rows(Dataset *dataset, const FileRows *rows, const char *kind,
                    const LeftOut *left_out, Error *error) {
    const char *gaps = describe_gaps(rows->table, left_out->gaps, &dataset->pool);
    return succeeded(pool_status(&dataset->pool), error) &&
           add_skipped_lines(dataset, rows->table, kind, error) &&
           add_row_list(dataset, &left_out->missing, kind, "with a missing value", rows->row_word,
                        gaps, error) &&
           add_row_list(dataset, &left_out->weightless, kind, "of weight 0", rows->row_word, "",
                        error);
}

bool notes_add_costliest_input(Dataset *dataset, const FileRows *rows, const LeftOut *left_out,
                               bool inputs_are_named, Error *error) {
    const int64_t *lost = left_out->sole_gaps;
    int worst = 0;
    for (int d = 1; d < rows->source.n_inputs; d++)
        worst = lost[d] > lost[worst] ? d : worst;
    if (rows->source.n_inputs < 2 || lost[worst] < 2 || 5 * lost[worst] < rows->source.n_rows)
        return true;
    const char *name = table_selected(rows->table, worst)->name;
    const char *word = text_for_shell(name, &dataset->pool);
    return succeeded(pool_status(&dataset->pool), error) &&
           ADD_NOTE(dataset, error, "%" PRId64 " rows lack only '%s'. To fit them too, %s %s%s.",
                    lost[worst], name, inputs_are_named ? "take" : "use --exclude", word,
                    inputs_are_named ? " out of the inputs" : "");
}

bool notes_add_spellings(Dataset *dataset, const char *name, const Levels *levels,
                         const int64_t *n_rows, const int *joined, Error *error) {
    static const char *const outcomes[] = {
        "are separate levels, since each is common or could belong to several; if they mean the "
        "same, spell them alike",
        "are one level, since the first is rare"};
    bool is_noted[2] = {false, false};
    for (int code = 0; code < levels->names.count; code++) {
        const bool has_joined = joined[code] != code;
        const int other = has_joined ? joined[code] : joined[levels->spellings[code].first];
        const char *own = levels->names.items[code], *rival = levels->names.items[other];
        if (other == code || n_rows[code] == 0 || levels->spellings[code].is_declared ||
            is_noted[has_joined] || !text_is_utf8(own) || !text_is_utf8(rival))
            continue;
        is_noted[has_joined] = true;
        TRY(ADD_NOTE(dataset, error,
                     "In '%s', texts that differ only in letter case or in how a number is "
                     "written, as '%s' and '%s', %s.",
                     name, text_excerpt(own).text, text_excerpt(rival).text, outcomes[has_joined]));
    }
    return true;
}

void column_list_add(ColumnList *list, const char *name) {
    const size_t length = strlen(list->text);
    if (list->count++ < LISTED_NAMES)
        snprintf(list->text + length, sizeof list->text - length, "%s'%s'", length ? ", " : "",
                 text_excerpt(name).text);
}

bool notes_add_list(Dataset *dataset, const char *verb, const ColumnList *list, const char *reason,
                    Error *error) {
    if (list->count == 0)
        return true;
    return ADD_NOTE(dataset, error, "%s %d column%s %s: %s%s.", verb, list->count,
                    list->count == 1 ? "" : "s", reason, list->text,
                    list->count > LISTED_NAMES ? " and others" : "");
}
