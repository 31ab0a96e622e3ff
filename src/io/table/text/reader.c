#include "io/table/text/reader.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "io/table/text/cell.h"
#include "io/table/text/layout.h"

/* The first cell of some kind in a column. */
typedef struct {
    int64_t line; /* 0 if there has been none */
    Excerpt cell;
} Sighting;

/* What a selected column has held so far. */
typedef struct {
    int64_t n_numbers, n_words;
    Sighting fault, point, comma;
    CellKind fault_kind;
    SureMarks sure;
    bool has_small_integer;
} CellTally;

typedef struct DelimitedFile {
    Scanner scanner;
    TextLayout layout;
    CellTally *tallies;           /* [n_selected] */
    int64_t n_totals, total_line; /* rows labelled as totals, and its line if the last row is one */
} DelimitedFile;

/* The fields of an earlier record as names[width]: NULL where empty, or if there is no record. */
static bool read_names(Table *table, const TextRecord *record, const char ***names, Error *error) {
    Scanner *scanner = &table->text->scanner;
    *names = POOL_NEW(&table->pool, const char *, table->n_columns);
    TRY(succeeded(pool_status(&table->pool), error));
    if (record->kind == RECORD_END)
        return true;
    scanner->next = record->start;
    TRY(scanner_next(scanner, error));
    for (int i = 0; i < MIN(scanner->record.n_used, table->n_columns); i++) {
        char *name = scanner_field(scanner, i);
        for (char *c = name; *c; c++)
            *c = (unsigned char)*c < ' ' || *c == '\x7f' ? ' ' : *c;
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

static bool name_columns(Table *table, Error *error) {
    const TextLayout *layout = &table->text->layout;
    const bool has_header = layout->header.kind != RECORD_END;
    const char **names = NULL, **aliases = NULL, **rivals = NULL;
    table->n_columns = layout->width;
    table->columns = POOL_NEW(&table->pool, TableColumn, table->n_columns);
    table->header_line = has_header ? layout->header.start.line + 1 : 0;
    table->rival_line = layout->rival.start.line + 1;
    table->naming = has_header ? NULL : explain_numbering(table);
    TRY(read_names(table, &layout->header, &names, error));
    TRY(read_names(table, &layout->comment, &aliases, error));
    TRY(read_names(table, &layout->rival, &rivals, error));
    for (int i = 0; i < table->n_columns; i++) {
        if (names[i] && !text_is_utf8(names[i]))
            return BAD_INPUT(error,
                             "%s:%" PRId64 ": the name of column %d is not in the UTF-8 encoding; "
                             "save the file as UTF-8",
                             table->path, table->header_line, i + 1);
        const bool has_alias =
            aliases[i] && cell_read(aliases[i]).kind != CELL_NUMBER && text_is_utf8(aliases[i]);
        table->columns[i] = (TableColumn){
            .name = names[i] ? names[i]
                             : pool_printf(&table->pool, has_header ? "column_%d" : "%d", i + 1),
            .unnamed = has_header && !names[i],
            .alias = has_alias ? aliases[i] : NULL,
            .rival = rivals[i],
        };
    }
    return succeeded(pool_status(&table->pool), error);
}

bool text_open(Table *table, Error *error) {
    DelimitedFile *text = table->text = POOL_NEW(&table->pool, DelimitedFile, 1);
    TRY(succeeded(pool_status(&table->pool), error));
    TRY(scanner_open(&text->scanner, table->path, error));
    TRY(layout_find(&text->scanner, &text->layout, error));
    TRY(name_columns(table, error));
    text->scanner.next = text->layout.rows;
    text->scanner.remembers = false;
    return true;
}

void text_close(Table *table) {
    scanner_close(&table->text->scanner);
}

bool text_select(Table *table, Error *error) {
    table->text->tallies = POOL_NEW(&table->pool, CellTally, table->n_selected);
    return succeeded(pool_status(&table->pool), error);
}

bool text_is_words(const Table *table, int selected) {
    const CellTally *tally = &table->text->tallies[selected];
    return selected < table->n_optional && tally->n_words > tally->n_numbers;
}

static bool refuse_cell(const Table *table, int selected, const Sighting *sighting,
                        const char *cause, Error *error) {
    return BAD_INPUT(error, "%s:%" PRId64 ": column '%s': '%s' %s", table->path, sighting->line,
                     table_column_name(table, table->selected[selected]), sighting->cell.text,
                     cause);
}

static bool refuse_fault(const Table *table, int selected, Error *error) {
    const CellTally *tally = &table->text->tallies[selected];
    const char *cause =
        tally->fault_kind == CELL_GROUPED
            ? "seems to have thousands separators, which are ambiguous; save numbers without them"
        : tally->fault_kind == CELL_HUGE
            ? "is infinite, or past the limit of 1e100 in size"
            : "is not a number (a missing value is an empty cell, NA or NaN)";
    return refuse_cell(table, selected, &tally->fault, cause, error);
}

static void sight(Sighting *sighting, int64_t line, const char *field) {
    if (sighting->line == 0)
        *sighting = (Sighting){line, table_excerpt(field)};
}

static double read_cell(CellTally *tally, int64_t line, const char *field) {
    const Cell cell = cell_read(field);
    tally->n_numbers += cell_is_numeric(cell.kind);
    tally->n_words += cell.kind == CELL_WORD;
    if (cell.mark == '.') {
        sight(&tally->point, line, field);
        tally->sure.point |= !cell.doubtful;
    } else if (cell.mark == ',') {
        sight(&tally->comma, line, field);
        tally->sure.comma |= !cell.doubtful;
    } else if (cell.kind == CELL_NUMBER) {
        tally->has_small_integer |= fabs(cell.value) < 1000;
    } else if (cell.kind != CELL_EMPTY && cell.kind != CELL_MISSING && tally->fault.line == 0) {
        sight(&tally->fault, line, field);
        tally->fault_kind = cell.kind;
    }
    return cell.value;
}

/* 1,234 and 1.234 are read as decimals. This refuses the file where that could be wrong, which may
 * be known only at its end. */
static bool check_marks(const Table *table, bool at_end, Error *error) {
    const DelimitedFile *text = table->text;
    SureMarks sure = text->layout.sure;
    int point = -1, comma = -1, point_among_integers = -1;
    for (int k = table->n_selected - 1; k >= (at_end ? 0 : table->n_optional); k--) {
        const CellTally *tally = &text->tallies[k];
        if (text_is_words(table, k))
            continue;
        sure.point |= tally->sure.point;
        sure.comma |= tally->sure.comma;
        point = tally->point.line ? k : point;
        comma = tally->comma.line ? k : comma;
        if (tally->point.line && tally->has_small_integer)
            point_among_integers = k;
    }
    if (point >= 0 && comma >= 0 && sure.point)
        return refuse_cell(table, comma, &text->tallies[comma].comma,
                           "is ambiguous among numbers with decimal points; use one decimal mark "
                           "and no thousands separators",
                           error);
    if (point >= 0 && sure.comma && (comma >= 0 || (at_end && !sure.point)))
        return refuse_cell(table, point, &text->tallies[point].point,
                           "is ambiguous among numbers with decimal commas; use one decimal mark "
                           "and no thousands separators",
                           error);
    const char *unsettled = "is ambiguous: no number in the file shows whether that mark is "
                            "decimal or separates thousands; remove it, or add a fourth decimal";
    if (at_end && comma >= 0 && !sure.comma)
        return refuse_cell(table, comma, &text->tallies[comma].comma, unsettled, error);
    if (at_end && point_among_integers >= 0 && !sure.point && text->layout.separator == ';')
        return refuse_cell(table, point_among_integers, &text->tallies[point_among_integers].point,
                           unsettled, error);
    return true;
}

static bool check_optional_columns(const Table *table, Error *error) {
    for (int k = 0; k < table->n_optional; k++)
        if (table->text->tallies[k].fault.line && !text_is_words(table, k))
            return refuse_fault(table, k, error);
    return true;
}

static bool is_total(const char *label) {
    static const char *const labels[] = {"total", "totals", "total:", "grand total",
                                         "sum",   "mean",   "average"};
    for (size_t i = 0; *label > '9' && i < COUNT_OF(labels); i++)
        if (strcasecmp(label, labels[i]) == 0)
            return true;
    return false;
}

/* A label that only the last row has is a spreadsheet's sum, not a category. */
static bool check_total(const Table *table, Error *error) {
    if (table->text->n_totals != 1 || table->text->total_line == 0)
        return true;
    return BAD_INPUT(error,
                     "%s:%" PRId64
                     ": the last row seems to be a total or mean of the others; remove it, "
                     "or if it is data, give it another label",
                     table->path, table->text->total_line);
}

/* Moves the scanner to the next row or the end. */
static bool next_row(Table *table, Error *error) {
    const TextLayout *layout = &table->text->layout;
    Scanner *scanner = &table->text->scanner;
    const TextRecord *record = &scanner->record;
    for (;;) {
        TRY(scanner_next(scanner, error));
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
            return check_total(table, error) && check_optional_columns(table, error) &&
                   check_marks(table, true, error);
        const int64_t line = record->start.line + 1;
        table->text->total_line = is_total(scanner_field(scanner, 0)) ? line : 0;
        table->text->n_totals += table->text->total_line != 0;
        if (block->lines)
            block->lines[block->n_rows] = line;
        for (int k = 0; k < table->n_selected; k++) {
            const int column = table->selected[k];
            CellTally *tally = &table->text->tallies[k];
            block->values[k * block->capacity + block->n_rows] =
                column < record->n_used ? read_cell(tally, line, scanner_field(scanner, column))
                                        : NAN;
            if (tally->fault.line && k >= table->n_optional)
                return refuse_fault(table, k, error);
        }
    }
    return check_marks(table, false, error);
}
