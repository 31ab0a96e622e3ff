#include "io/table/text/next_row.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "io/table/text/values.h"

enum { MOST_FOOTER_LINES = 1000, MOST_OTHER_LABELS = 3 };

static bool holds_values(const TableColumn *column) {
    return !column->undecided && column->likely != COLUMN_CATEGORY &&
           column->kind != COLUMN_CATEGORY;
}

/* The scanner's record, beside what a row would have. */
typedef struct {
    Census all;
    Census census; /* in the columns of numbers or dates */
    int n_wanted;  /* such columns */
    bool word_first;
} LineForm;

static LineForm form_of(const Table *table) {
    const Scanner *scanner = &table->text->scanner;
    LineForm form = {0};
    for (int i = 0; i < table->n_columns; i++)
        form.n_wanted += holds_values(&table->columns[i]);
    for (int i = 0; i < scanner->record.n_used; i++) {
        const CellKind kind = cell_read(scanner_field(scanner, i)).kind;
        if (cell_is_blank(kind))
            continue;
        form.word_first |= kind == CELL_WORD && i == 0;
        ++*(kind == CELL_WORD ? &form.all.words : &form.all.numbers);
        if (i < table->n_columns && holds_values(&table->columns[i]))
            ++*(kind == CELL_WORD ? &form.census.words : &form.census.numbers);
    }
    return form;
}

/* A quick test that nearly every row passes, and no line that could end the table. */
static bool is_plainly_row(const Table *table) {
    const Scanner *scanner = &table->text->scanner;
    if (!layout_fits(&table->text->layout, &scanner->record))
        return false;
    int first = 0;
    while (first < scanner->record.n_used && !holds_values(&table->columns[first]))
        first++;
    const char *field = first < scanner->record.n_used ? scanner_field(scanner, first) : "";
    return (*field >= '+' && *field <= '9') || cell_read(field).kind != CELL_WORD;
}

static bool is_like_header(LineForm form) {
    return form.n_wanted > 1 && form.census.words == form.n_wanted;
}

/* Whether the record is so unlike a row that it is not just a damaged one. */
static bool could_start_footer(const Table *table, LineForm form) {
    const DelimitedFile *text = table->text;
    const bool after_gap = text->scanner.record.start.line > text->so_far.last_line;
    const bool is_wordy = form.census.words > form.census.numbers;
    const bool starts_wrong = form.word_first && holds_values(&table->columns[0]);
    if (layout_fits(&text->layout, &text->scanner.record))
        return is_like_header(form) ||
               (starts_wrong && (after_gap || (is_wordy && table->n_columns > 1)));
    return form.census.numbers == 0 || is_wordy || starts_wrong || (form.word_first && after_gap);
}

/* Moves to the end of the file if it is near, and neither a row nor another table lies before it.
 */
static bool skip_footer(Table *table, Error *error) {
    DelimitedFile *text = table->text;
    Scanner *scanner = &text->scanner;
    const TextRecord *record = &scanner->record;
    const Position start = record->start;
    OtherRun run = {0};
    other_run_add(&run, record, form_of(table).all);
    scanner->remembers = true;
    while (scanner->next.line < start.line + MOST_FOOTER_LINES &&
           !other_run_is_table(&run, text->so_far.count)) {
        TRY(scanner_next(scanner, error));
        if (record->kind == RECORD_END) {
            table->footer_line = start.line + 1;
            return true;
        }
        if (record->kind != RECORD_PLAIN || record->n_used == 0)
            continue;
        const LineForm form = form_of(table);
        other_run_add(&run, record, form.all);
        if (layout_fits(&text->layout, record) && form.census.words == 0 &&
            (form.census.numbers > 0 || form.n_wanted == 0))
            break;
    }
    text->so_far.no_footer_before = scanner->next.line;
    return scanner_return(scanner, start, error);
}

bool check_untangled(const Scanner *scanner, Error *error) {
    for (int i = 0; i < scanner->record.n_used; i++) {
        const char *field = scanner_field(scanner, i), *cause = cell_why_tangled(field);
        if (cause)
            return BAD_INPUT(error, "%s:%" PRId64 ": '%s' %s", scanner->path,
                             scanner->record.start.line + 1, text_excerpt(field).text, cause);
    }
    return true;
}

static bool refuse_line(const Table *table, Error *error) {
    const DelimitedFile *text = table->text;
    const Scanner *scanner = &text->scanner;
    const int64_t line = scanner->record.start.line + 1;
    const int n_fields = scanner->record.n_fields;
    const bool is_first = text->so_far.count == 0; /* so the table may start below it */
    const LinesAdvice advice = scanner_advise_lines(scanner, is_first ? line : line - 1);
    if (layout_fits(&text->layout, &scanner->record))
        return BAD_INPUT(error, "%s:%" PRId64 ": the line has words where the rows have numbers%s",
                         table->path, line, advice.text);
    TRY(scanner->separator != ' ' || check_untangled(scanner, error));
    return BAD_INPUT(error, "%s:%" PRId64 ": the row has %d field%s, but the table has %d%s",
                     table->path, line, n_fields, n_fields == 1 ? "" : "s", table->n_columns,
                     advice.text);
}

/* The record ends the table, or is refused, or is a row whose cells are judged as they are read. */
static bool judge_odd_line(Table *table, Error *error) {
    const DelimitedFile *text = table->text;
    const TextRecord *record = &text->scanner.record;
    const LineForm form = form_of(table);
    if (text->so_far.count > 0 && record->start.line >= text->so_far.no_footer_before &&
        could_start_footer(table, form))
        TRY(skip_footer(table, error));
    return record->kind == RECORD_END ||
           (layout_fits(&text->layout, record) && !is_like_header(form)) ||
           refuse_line(table, error);
}

/* Of rows that sum up the others. The first TOTALS are seldom the labels of a real row. */
static const char *const labels[] = {"total",
                                     "totals",
                                     "grand total",
                                     "sum",
                                     "mean",
                                     "average",
                                     "avg",
                                     "median",
                                     "sd",
                                     "std",
                                     "std dev",
                                     "stdev",
                                     "standard deviation",
                                     "se",
                                     "sem",
                                     "var",
                                     "variance",
                                     "cv",
                                     "min",
                                     "max",
                                     "n",
                                     "count",
                                     "25%",
                                     "50%",
                                     "75%",
                                     "range",
                                     "iqr"};
enum { TOTALS = 8 };

/* In any case, and with any dots and colons, as in "Std. Dev.:". */
static bool spells(const char *text, const char *label) {
    for (;; text++, label++) {
        text += strspn(text, ".:");
        if (tolower((unsigned char)*text) != *label || !*label)
            return !*text && !*label;
    }
}

/* COUNT_OF(labels) if it is none. This is asked of every row, so a number is dismissed at once. */
static size_t find_label(const char *text) {
    size_t label = *text > '9' || strchr(text, '%') ? 0 : COUNT_OF(labels);
    while (label < COUNT_OF(labels) &&
           ((*text | 0x20) != *labels[label] || !spells(text, labels[label])))
        label++;
    return label;
}

static void count_row(RowsSoFar *so_far, const Scanner *scanner) {
    const size_t label = find_label(scanner_field(scanner, 0));
    so_far->count++;
    so_far->last_line = scanner->next.line;
    so_far->n_totals += label < TOTALS;
    if (label == COUNT_OF(labels)
            ? so_far->summary.n_totals == 0 || ++so_far->summary.n_others > MOST_OTHER_LABELS
            : so_far->summary.labels >> label & 1)
        so_far->summary.n_others = so_far->summary.n_totals = so_far->summary.labels = 0;
    if (label == COUNT_OF(labels))
        return;
    if (so_far->summary.labels == 0)
        so_far->summary.first_line = scanner->record.start.line + 1;
    so_far->summary.labels |= 1U << label;
    so_far->summary.n_totals += label < TOTALS;
}

/* Labels such as Mean and SD that only the last rows have mark a spreadsheet's sums, not levels. */
static bool check_summary(const Table *table, Error *error) {
    const RowsSoFar *so_far = &table->text->so_far;
    const int64_t n_rows = __builtin_popcount(so_far->summary.labels) + so_far->summary.n_others;
    const int64_t line = so_far->summary.first_line;
    if (so_far->n_totals == 0 || so_far->n_totals > so_far->summary.n_totals ||
        n_rows == so_far->count)
        return true;
    const LineRange lines = table->text->scanner.lines;
    char option[80] = "";
    if (lines.first > 0)
        (void)snprintf(option, sizeof option, ", or use --lines %" PRId64 "..%" PRId64, lines.first,
                       line - 1);
    return BAD_INPUT(error,
                     "%s:%" PRId64 ": the last %s to be a total or mean of the others; remove "
                     "%s%s; if that is data, give it another label",
                     table->path, line, n_rows == 1 ? "row seems" : "rows, from here on, seem",
                     n_rows == 1 ? "it" : "them", option);
}

bool next_row(Table *table, Error *error) {
    const TextLayout *layout = &table->text->layout;
    Scanner *scanner = &table->text->scanner;
    const TextRecord *record = &scanner->record;
    /* With one column, "" is a missing value; otherwise bare separators are an empty row. */
    do {
        TRY(scanner_next(scanner, error));
        if (record->kind == RECORD_HASHED && layout->first_is_text && table->header_line &&
            layout_fits(layout, record))
            return BAD_INPUT(error,
                             "%s:%" PRId64 ": this could be a comment or a row; put a space after "
                             "the # of a comment, or quotes around a cell that starts with #",
                             table->path, record->start.line + 1);
    } while (record->kind != RECORD_END &&
             (record->kind != RECORD_PLAIN || (record->n_used == 0 && layout->width > 1)));
    TRY(record->kind == RECORD_END || is_plainly_row(table) || judge_odd_line(table, error));
    if (record->kind == RECORD_END)
        return check_summary(table, error);
    count_row(&table->text->so_far, scanner);
    return true;
}
