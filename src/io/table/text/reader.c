#include "io/table/text/reader.h"

#include <inttypes.h>

#include "io/table/foreign.h"
#include "io/table/text/find_layout.h"
#include "io/table/text/next_row.h"
#include "io/table/text/preamble.h"
#include "io/table/text/values.h"

/* The fields of an earlier record as names[width]: NULL where empty, or if there is no record. The
 * first field names column `shift`. */
static bool read_names(Table *table, const TextRecord *record, int shift, const char ***names,
                       Error *error) {
    Scanner *scanner = &table->text->scanner;
    *names = POOL_NEW(&table->pool, const char *, table->n_columns);
    TRY(succeeded(pool_status(&table->pool), error));
    if (record->kind == RECORD_END)
        return true;
    scanner->next = record->start;
    TRY(scanner_next(scanner, error));
    for (int i = MAX(shift, 0); i < MIN(scanner->record.n_used + shift, table->n_columns); i++) {
        char *name = scanner_field(scanner, i - shift);
        table_flatten(name);
        (*names)[i] = *name ? pool_printf(&table->pool, "%s", name) : NULL;
    }
    return succeeded(pool_status(&table->pool), error);
}

static const char *explain_numbering(Table *table) {
    const TextLayout *layout = &table->text->layout;
    if (layout->title.kind == RECORD_END)
        return "it starts with numbers, so it has no header";
    if (layout->title.n_fields == layout->width)
        return pool_printf(&table->pool, "line %" PRId64 " holds settings, and is not a header",
                           layout->title.start.line + 1);
    return pool_printf(&table->pool,
                       "line %" PRId64 " is not a header, since it has %d fields and the rows %d",
                       layout->title.start.line + 1, layout->title.n_fields, layout->width);
}

static bool read_rivals(Table *table, Error *error) {
    const TextLayout *layout = &table->text->layout;
    for (int r = layout->n_rivals - 1; r >= 0; r--) {
        RivalHeader *rival = &table->rivals[table->n_rivals++];
        rival->line = layout->rivals[r].start.line + 1;
        rival->above_units = r < layout->n_above_units;
        TRY(read_names(table, &layout->rivals[r], 0, &rival->names, error));
        for (int i = 0; i < table->n_columns; i++)
            rival->above_units &= !rival->names[i] || text_is_utf8(rival->names[i]);
    }
    if (layout->n_above_units > 0)
        table->naming = pool_printf(
            &table->pool, "those are on line %" PRId64 ", and line %" PRId64 " lacks it too",
            table->header_line, layout->rivals[0].start.line + 1);
    return true;
}

/* Why a header has these names, if it may not be the one that the user means. */
static const char *explain_header(Table *table) {
    const Scanner *scanner = &table->text->scanner;
    if (table->text->layout.header.kind == RECORD_END || scanner->lines.first == 0 ||
        (table->has_plain_header && table->header_line == scanner->lines.first))
        return NULL;
    return pool_printf(&table->pool,
                       "line %" PRId64 " was taken for the header; --lines says where a table lies",
                       table->header_line);
}

static bool name_columns(Table *table, const Preamble *preamble, Error *error) {
    const Names declared = preamble->names;
    const TextLayout *layout = &table->text->layout;
    const bool is_declared = declared.count == layout->width && layout->header.kind == RECORD_END;
    const bool has_header = is_declared || layout->header.kind != RECORD_END;
    const char **names = declared.items, **aliases = NULL;
    table->n_columns = layout->width;
    table->columns = layout->columns;
    table->header_line = is_declared  ? layout->rows.line
                         : has_header ? layout->header.start.line + 1
                                      : 0;
    table->last_heading = layout->last_heading;
    table->odd_header = layout->odd_header;
    table->has_plain_header = layout->has_plain_header || is_declared;
    table->stray_line = layout->stray_line;
    table->naming = has_header ? explain_header(table) : explain_numbering(table);
    TRY(is_declared || read_names(table, &layout->header, layout->header_shift, &names, error));
    TRY(read_names(table, &layout->comment, 0, &aliases, error));
    TRY(read_rivals(table, error));
    for (int i = 0; i < table->n_columns; i++) {
        if (names[i] && !text_is_utf8(names[i]))
            return BAD_INPUT(error,
                             "%s:%" PRId64 ": the name of column %d is not in the UTF-8 encoding; "
                             "save the file as UTF-8",
                             table->path, table->header_line, i + 1);
        const bool has_alias =
            aliases[i] && cell_read(aliases[i]).kind != CELL_NUMBER && text_is_utf8(aliases[i]);
        TableColumn *column = &table->columns[i];
        column->name =
            names[i] ? names[i] : pool_printf(&table->pool, has_header ? "column_%d" : "%d", i + 1);
        column->unnamed = has_header && !names[i];
        column->alias = has_alias ? aliases[i] : NULL;
        if (layout->header_shift != 0) /* such a header may be a title after all */
            column->alias = pool_printf(&table->pool, "%d", i + 1);
        column->is_declared = is_declared && preamble->is_nominal[i];
        column->likely = column->is_declared ? COLUMN_CATEGORY : column->likely;
        column->undecided &= !column->is_declared;
    }
    return succeeded(pool_status(&table->pool), error);
}

/* Tangled numbers may be why the line above the rows does not have a name for each column. */
static bool check_first_row(Table *table, Error *error) {
    Scanner *scanner = &table->text->scanner;
    const TextLayout *layout = &table->text->layout;
    if (table->header_line > 0 || layout->separator != ' ' || layout->comment.kind != RECORD_END)
        return true;
    scanner->next = layout->rows;
    do {
        TRY(scanner_next(scanner, error));
    } while (scanner->record.kind != RECORD_PLAIN && scanner->record.kind != RECORD_END);
    return scanner->record.start.line < MAX(1, scanner->lines.first) ||
           check_untangled(scanner, error);
}

bool text_open(Table *table, const LineRange *lines, Error *error) {
    DelimitedFile *text = table->text = POOL_NEW(&table->pool, DelimitedFile, 1);
    TRY(succeeded(pool_status(&table->pool), error));
    TRY(scanner_open(&text->scanner, table->path, error));
    TRY(foreign_check(table->path, text->scanner.buffer, text->scanner.length, &table->pool,
                      error));
    TRY(!lines || scanner_choose_lines(&text->scanner, *lines, error));
    Preamble preamble;
    TRY(preamble_read(&text->scanner, &table->pool, &preamble, error));
    TRY(find_layout(&text->scanner, preamble.separator, &table->pool, &text->layout, error));
    TRY(name_columns(table, &preamble, error) && check_first_row(table, error));
    text->scanner.next = text->layout.rows;
    text->scanner.remembers = false;
    return true;
}

void text_close(Table *table) {
    scanner_close(&table->text->scanner);
}

/* Where only categories are read, words below the header are levels, and not units. */
static bool take_units_as_rows(Table *table, Error *error) {
    const TextLayout *layout = &table->text->layout;
    for (int k = 0; k < table->n_selected; k++)
        if (table_selected(table, k)->kind != COLUMN_CATEGORY)
            return true;
    Position header = layout->header.start;
    for (int r = 0; r < layout->n_rivals; r++)
        if (layout->rivals[r].start.line + 1 == table->header_line)
            header = layout->rivals[r].start;
    table->last_heading = table->header_line;
    return scanner_return(&table->text->scanner, header, error);
}

bool text_select(Table *table, Error *error) {
    table->text->tallies = POOL_NEW(&table->pool, CellTally, table->n_selected);
    return succeeded(pool_status(&table->pool), error) &&
           (table->last_heading <= table->header_line || take_units_as_rows(table, error));
}

bool text_read(Table *table, TableBlock *block, Error *error) {
    const TextRecord *record = &table->text->scanner.record;
    for (block->n_rows = 0; block->n_rows < block->capacity; block->n_rows++) {
        TRY(next_row(table, error));
        if (record->kind == RECORD_END)
            return values_check(table, true, error);
        if (block->lines)
            block->lines[block->n_rows] = record->start.line + 1;
        TRY(values_read(table, block->values + block->n_rows, block->capacity, error));
    }
    return values_check(table, false, error);
}
