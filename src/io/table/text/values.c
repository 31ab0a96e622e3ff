#include "io/table/text/values.h"

#include <inttypes.h>
#include <math.h>

bool text_is_words(const Table *table, int selected) {
    const int64_t *n = table->text->tallies[selected].n_cells;
    const ColumnKind kind = table_selected(table, selected)->kind;
    return selected < table->n_optional && kind != COLUMN_CATEGORY &&
           n[COLUMN_NUMBER] + n[COLUMN_CATEGORY] + n[COLUMN_DATE] > 2 * n[kind];
}

static bool refuse_cell(const Table *table, int selected, const Sighting *sighting,
                        const char *cause, Error *error) {
    return BAD_INPUT(error, "%s:%" PRId64 ": column '%s': '%s' %s", table->path, sighting->line,
                     table_selected(table, selected)->name, sighting->cell.text, cause);
}

static bool refuse_fault(const Table *table, int selected, Error *error) {
    const CellTally *tally = &table->text->tallies[selected];
    return BAD_INPUT(
        error, "%s:%" PRId64 ": column '%s': '%s' %s%s", table->path, tally->fault.line,
        table_selected(table, selected)->name, tally->fault.cell.text, tally->cause,
        selected < table->n_optional
            ? "; --exclude leaves the column out, and --categories takes its values as labels"
            : "");
}

static void sight(Sighting *sighting, int64_t line, const char *field) {
    if (sighting->line == 0)
        *sighting = (Sighting){line, text_excerpt(field)};
}

static double note_fault(CellTally *tally, int64_t line, const char *field, const char *cause) {
    if (tally->fault.line == 0)
        tally->cause = cause;
    sight(&tally->fault, line, field);
    return NAN;
}

static const char *why_no_number(CellKind kind, const char *field) {
    if (cell_why_tangled(field))
        return cell_why_tangled(field);
    return kind == CELL_GROUPED ? "seems to have thousands separators, which are ambiguous; save "
                                  "numbers without them"
           : kind == CELL_HUGE  ? "is infinite, or past the limit of 1e100 in size"
                                : "is not a number (a missing value is an empty cell, NA or NaN)";
}

static double read_number(CellTally *tally, int64_t line, const char *field, Cell cell) {
    if (cell.mark == '.') {
        sight(&tally->point, line, field);
        tally->sure.point |= !cell.doubtful;
    } else if (cell.mark == ',') {
        sight(&tally->comma, line, field);
        tally->sure.comma |= !cell.doubtful;
    } else if (cell.kind == CELL_NUMBER) {
        tally->has_small_integer |= fabs(cell.value) < 1000;
    } else if (!cell_is_blank(cell.kind)) {
        note_fault(tally, line, field, why_no_number(cell.kind, field));
    }
    return cell.value;
}

/* The first date that can be read in only one order settles the order of the file. */
static void settle_order(DelimitedFile *text, const DateReading *date) {
    if (text->order_line == 0 && !date->short_year &&
        isnan(date->days[DAY_FIRST] + date->days[MONTH_FIRST])) {
        text->day_order = isnan(date->days[DAY_FIRST]) ? MONTH_FIRST : DAY_FIRST;
        text->order_line = text->scanner.record.start.line + 1;
    }
}

/* A fault ends the search silently. It is reported later, when its row is read. */
static bool look_ahead_for_order(Table *table, Error *error) {
    DelimitedFile *text = table->text;
    Scanner *scanner = &text->scanner;
    const Position start = scanner->record.start;
    scanner->remembers = true;
    do {
        for (int k = 0; k < table->n_selected && scanner->record.kind == RECORD_PLAIN; k++) {
            DateReading date;
            if (table_selected(table, k)->kind == COLUMN_DATE &&
                table->selected[k] < scanner->record.n_used &&
                date_read(scanner_field(scanner, table->selected[k]), &date))
                settle_order(text, &date);
        }
    } while (text->order_line == 0 && scanner_next(scanner, error) &&
             scanner->record.kind != RECORD_END);
    return scanner_return(scanner, start, error);
}

static bool read_date(Table *table, int selected, double *value, Error *error) {
    DelimitedFile *text = table->text;
    CellTally *tally = &text->tallies[selected];
    const int column = table->selected[selected];
    const char *cause = NULL;
    DateReading date;
    if (!date_read(scanner_field(&text->scanner, column), &date)) {
        cause = "is not a date";
    } else if (date.short_year) {
        cause = "is ambiguous with a year of two digits; write dates as 2024-12-31";
    } else if (date.days[DAY_FIRST] != date.days[MONTH_FIRST]) {
        settle_order(text, &date);
        TRY(text->order_line > 0 || tally->fault.line > 0 || look_ahead_for_order(table, error));
        if (text->order_line == 0)
            cause = "is ambiguous: no date in this file shows whether the day or the month comes "
                    "first; write dates as 2024-12-31";
        else if (isnan(date.days[text->day_order]))
            cause = "has its day and month in another order than other dates in the file";
    }
    *value = cause ? note_fault(tally, text->scanner.record.start.line + 1,
                                scanner_field(&text->scanner, column), cause)
                   : date.days[text->day_order];
    return true;
}

static bool read_value(Table *table, int selected, double *value, Error *error) {
    TableColumn *column = table_selected(table, selected);
    CellTally *tally = &table->text->tallies[selected];
    char *field = scanner_field(&table->text->scanner, table->selected[selected]);
    const int64_t line = table->text->scanner.record.start.line + 1;
    const Cell cell = cell_read(field);
    const bool blank = cell_is_blank(cell.kind);
    const bool is_stamp = column->kind == COLUMN_DATE && cell.kind == CELL_NUMBER;
    tally->n_cells[is_stamp ? COLUMN_DATE : kind_of_cell(cell.kind)] += !blank;
    if (column->undecided && !blank) {
        column->undecided = false;
        column->kind = column->guessed ? kind_of_cell(cell.kind) : column->kind;
    }
    if (column->kind == COLUMN_NUMBER) {
        *value = read_number(tally, line, field, cell);
        return true;
    }
    if (is_stamp) {
        *value = date_of_stamp(cell.value);
        if (isnan(*value) && !missing_is_code(&table->missing, 0, cell.value))
            note_fault(tally, line, field, "is not a date");
        return true;
    }
    if (column->kind == COLUMN_DATE)
        return blank || read_date(table, selected, value, error);
    /* A fault, if numbers prevail in the end. */
    if (cell_is_text(cell.kind) && column->guessed && !column->is_declared && !tally->fault.line)
        note_fault(tally, line, field, why_no_number(cell.kind, field));
    const bool is_declared = column->is_declared && !column->is_known && !blank;
    return table_level_code(table, column, field, is_declared, value, error);
}

bool values_read(Table *table, double *values, int64_t stride, Error *error) {
    const DelimitedFile *text = table->text;
    for (int k = 0; k < table->n_selected; k++, values += stride) {
        *values = NAN;
        TRY(table->selected[k] >= text->scanner.record.n_used ||
            read_value(table, k, values, error));
        if (text->tallies[k].fault.line && k >= table->n_optional &&
            table_selected(table, k)->kind != COLUMN_CATEGORY)
            return refuse_fault(table, k, error);
    }
    return true;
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

bool values_check(const Table *table, bool at_end, Error *error) {
    for (int k = 0; at_end && k < table->n_selected; k++) {
        const CellTally *tally = &table->text->tallies[k];
        const bool is_text = table_selected(table, k)->kind == COLUMN_CATEGORY
                                 ? tally->n_cells[COLUMN_NUMBER] <
                                       tally->n_cells[COLUMN_CATEGORY] + tally->n_cells[COLUMN_DATE]
                                 : text_is_words(table, k);
        if (tally->fault.line && !is_text)
            return refuse_fault(table, k, error);
    }
    return check_marks(table, at_end, error);
}
