#include "io/table/text/reader.h"

#include <inttypes.h>
#include <strings.h>

#include "io/table/foreign.h"
#include "io/table/text/find_layout.h"
#include "io/table/text/preamble.h"
#include "io/table/text/values.h"

enum { MOST_FOOTER_LINES = 1000 };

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

/* `declared` are any names from the preamble. */
static bool name_columns(Table *table, Names declared, Error *error) {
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
    table->naming = has_header ? NULL : explain_numbering(table);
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
    }
    return succeeded(pool_status(&table->pool), error);
}

bool text_open(Table *table, Error *error) {
    DelimitedFile *text = table->text = POOL_NEW(&table->pool, DelimitedFile, 1);
    TRY(succeeded(pool_status(&table->pool), error));
    TRY(scanner_open(&text->scanner, table->path, error));
    TRY(foreign_check(table->path, text->scanner.buffer, text->scanner.length, &table->pool,
                      error));
    Preamble preamble;
    TRY(preamble_read(&text->scanner, &table->pool, &preamble, error));
    TRY(find_layout(&text->scanner, preamble.separator, &table->pool, &text->layout, error));
    TRY(name_columns(table, preamble.names, error));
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
        if (table->columns[table->selected[k]].kind != COLUMN_CATEGORY)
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

static bool is_total(const char *label) {
    static const char *const labels[] = {"total", "totals", "total:", "grand total",
                                         "sum",   "mean",   "average"};
    for (size_t i = 0; *label > '9' && i < COUNT_OF(labels); i++)
        if (strcasecmp(label, labels[i]) == 0)
            return true;
    return false;
}

/* A label such as "Total" on the last row alone marks a spreadsheet's sum, not a category. */
static bool check_total(const Table *table, Error *error) {
    if (table->text->n_totals != 1 || table->text->total_line == 0)
        return true;
    return BAD_INPUT(error,
                     "%s:%" PRId64
                     ": the last row seems to be a total or mean of the others; remove it, "
                     "or if it is data, give it another label",
                     table->path, table->text->total_line);
}

static bool has_number(const Scanner *scanner) {
    for (int i = 0; i < scanner->record.n_used; i++)
        if (cell_is_numeric(cell_read(scanner_field(scanner, i)).kind))
            return true;
    return false;
}

/* Whether the current record is a row, or looks like a damaged one. */
static bool could_be_row(const DelimitedFile *text) {
    const Scanner *scanner = &text->scanner;
    if (scanner->record.kind != RECORD_PLAIN || scanner->record.n_used == 0)
        return false;
    const CellKind first = cell_read(scanner_field(scanner, 0)).kind;
    return cell_is_numeric(first) || first == CELL_DATE ||
           (layout_fits(&text->layout, &scanner->record) &&
            (!text->layout.first_has_values || has_number(scanner)));
}

/* A footer starts with a word, after a gap or unlike any row, and no row follows it. */
static bool skip_footer(Table *table, Error *error) {
    DelimitedFile *text = table->text;
    Scanner *scanner = &text->scanner;
    const TextRecord first = scanner->record;
    const bool after_gap = first.start.line > text->last_row_end;
    const bool is_odd =
        !layout_fits(&text->layout, &first) || (first.n_used == 1 && text->layout.width > 1);
    if (!(after_gap || is_odd) || text->last_row_end == 0 ||
        first.start.line < text->no_footer_before || first.n_used == 0 || could_be_row(text) ||
        cell_read(scanner_field(scanner, 0)).kind != CELL_WORD ||
        (!after_gap && has_number(scanner)))
        return true;
    scanner->remembers = true;
    while (scanner->next.line < first.start.line + MOST_FOOTER_LINES && !could_be_row(text)) {
        TRY(scanner_next(scanner, error));
        if (scanner->record.kind == RECORD_END) {
            table->footer_line = first.start.line + 1;
            return true;
        }
    }
    text->no_footer_before = scanner->next.line;
    return scanner_return(scanner, first.start, error);
}

/* Moves the scanner to the next row or the end. */
static bool next_row(Table *table, Error *error) {
    const TextLayout *layout = &table->text->layout;
    Scanner *scanner = &table->text->scanner;
    const TextRecord *record = &scanner->record;
    for (;;) {
        TRY(scanner_next(scanner, error));
        TRY(record->kind != RECORD_PLAIN || skip_footer(table, error));
        const int64_t line = record->start.line + 1;
        if (record->kind == RECORD_END)
            return true;
        if (record->kind == RECORD_HASHED && layout->first_is_text && table->header_line &&
            layout_fits(layout, record))
            return BAD_INPUT(error,
                             "%s:%" PRId64 ": this could be a comment or a row; put a space after "
                             "the # of a comment, or quotes around a cell that starts with #",
                             table->path, line);
        /* With one column, "" is a missing value; otherwise bare separators are an empty row. */
        if (record->kind != RECORD_PLAIN || (record->n_used == 0 && layout->width > 1))
            continue;
        if (layout_fits(layout, record))
            return true;
        return BAD_INPUT(error, "%s:%" PRId64 ": the row has %d field%s, but the table has %d",
                         table->path, line, record->n_fields, record->n_fields == 1 ? "" : "s",
                         layout->width);
    }
}

bool text_read(Table *table, TableBlock *block, Error *error) {
    const Scanner *scanner = &table->text->scanner;
    const TextRecord *record = &scanner->record;
    for (block->n_rows = 0; block->n_rows < block->capacity; block->n_rows++) {
        TRY(next_row(table, error));
        if (record->kind == RECORD_END)
            return check_total(table, error) && values_check(table, true, error);
        const int64_t line = record->start.line + 1;
        table->text->total_line = is_total(scanner_field(scanner, 0)) ? line : 0;
        table->text->n_totals += table->text->total_line != 0;
        if (block->lines)
            block->lines[block->n_rows] = line;
        table->text->last_row_end = scanner->next.line;
        TRY(values_read(table, block->values + block->n_rows, block->capacity, error));
    }
    return values_check(table, false, error);
}
