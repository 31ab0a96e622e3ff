#include "io/table/text/find_layout.h"

#include <inttypes.h>
#include <math.h>

#include "base/date.h"
#include "io/table/text/sample.h"

/* Whether the first row holds names such as years or wavelengths: evenly rising integers, above
 * rows that have almost no integers. A first cell that is no number is skipped. */
static bool is_rising_integers(const LineSample *sample, int *first, double *step) {
    const SampledLine *entry = &sample->entries[sample->first_row];
    const Cell *cells = entry->cells;
    *first = cells[0].kind != CELL_NUMBER;
    const int count = entry->record.n_used - *first;
    if (count < 2)
        return false;
    *step = cells[*first + 1].value - cells[*first].value;
    for (int i = *first; i < entry->record.n_used; i++)
        if (!cells[i].integer || cells[i].value != cells[*first].value + (i - *first) * *step)
            return false;
    int64_t integers = 0, others = 0;
    for (entry++; entry < sample->entries + sample->count; entry++)
        for (int i = *first; i < entry->record.n_used; i++) {
            integers += entry->cells[i].integer;
            others += entry->cells[i].mark != 0;
        }
    return (*step == 1 || (*step > 0 && count > 2)) && others > 9 * integers;
}

/* A header of numbers is believed unless its names could be taken for column numbers. */
static bool find_numeric_header(LineSample *sample, const char *path, Error *error) {
    int first = 0;
    double step = 0;
    if (sample->first_row == sample->count || !is_rising_integers(sample, &first, &step))
        return true;
    const SampledLine *entry = &sample->entries[sample->first_row];
    if (entry->cells[first].value > sample->layout.width || entry->cells[0].kind == CELL_EMPTY) {
        sample->header = sample->first_row;
        return true;
    }
    const double start = entry->cells[first].value;
    if (step != 1 || (start != 0 && start != 1))
        return true;
    return BAD_INPUT(error,
                     "%s:%" PRId64 ": the line %g, %g, ... could be column names or data; begin "
                     "the file with a line of names that are words, in place of it or above it",
                     path, entry->record.start.line + 1, start, start + 1);
}

/* Without a header, a line that could be a damaged row counts as a row, to be refused later.
 * Returns the first entry of the table. */
static int start_without_header(LineSample *sample) {
    TextLayout *layout = &sample->layout;
    int first = sample->first_row < sample->count ? sample->first_row : 0;
    while (first > 0 && sample_could_be_row(sample, first - 1))
        first--;
    const TextRecord *comment = &sample->entries[first].comment;
    if (comment->n_used >= layout->n_used && comment->n_used <= layout->width)
        layout->comment = *comment;
    if (first > 0) {
        layout->title = sample->entries[first - 1].record;
        layout->rows = sample->entries[first - 1].end;
    }
    return first;
}

static bool could_be_units(const LineSample *sample, int e) {
    const SampledLine *entry = &sample->entries[e];
    const Census census = sample_census(sample, entry);
    return entry->is_rule || (entry->record.n_used <= sample->layout.width &&
                              entry->record.n_fields >= sample->layout.n_used && census.words > 0 &&
                              census.numbers == 0);
}

static bool has_odd_numbers(const SampledLine *entry) {
    double last = -INFINITY;
    for (const Cell *cell = entry->cells; cell < entry->cells + entry->record.n_used; cell++) {
        if (cell->kind == CELL_NUMBER && (!cell->integer || cell->value <= last))
            return true;
        last = fmax(last, cell->value);
    }
    return false;
}

/* Returns the header's entry. */
static int start_below_header(LineSample *sample) {
    TextLayout *layout = &sample->layout;
    const SampledLine *header = &sample->entries[sample->header];
    int last = sample->header;
    while (last + 1 < sample->first_row && sample->first_row < sample->count &&
           could_be_units(sample, last + 1))
        last++;
    layout->header = header->record;
    layout->odd_header = has_odd_numbers(header);
    layout->has_plain_header =
        header->n_words > header->n_numbers || sample_has_gap_after(sample, sample->header);
    layout->last_heading = sample->entries[last].record.start.line + 1;
    layout->rows = sample->entries[last].end;
    bool above_units = layout->header_shift == 0;
    for (int e = sample->header - 1; e >= 0 && layout->n_rivals < TABLE_MAX_RIVALS; e--) {
        above_units &= could_be_units(sample, e + 1);
        if (sample_header_rank(sample, e) == 0 || (!above_units && layout->n_rivals > 0))
            continue;
        layout->rivals[layout->n_rivals++] = sample->entries[e].record;
        layout->n_above_units += above_units;
    }
    layout->n_used = MAX(layout->n_used, header->record.n_used + layout->header_shift);
    return sample->header;
}

/* The entries above `top` are skipped. They must not hold another table. */
static bool check_preamble(LineSample *sample, int top, const Scanner *scanner, Error *error) {
    OtherRun run = {0};
    for (const SampledLine *entry = sample->entries; entry < sample->entries + top; entry++) {
        const Census cells = {entry->n_words - entry->n_dates, entry->n_numbers + entry->n_dates};
        other_run_add(&run, &entry->record, cells);
        if (cells.words == 0 && sample_is_full_row(sample, entry))
            sample->layout.stray_line = entry->record.start.line + 1;
    }
    return !other_run_is_table(&run, sample->count - top) ||
           BAD_INPUT(error, "%s:%" PRId64 ": one table ends here, and another follows%s",
                     scanner->path, run.last_line,
                     scanner_advise_lines(scanner, run.last_line).text);
}

/* Whether every number of the column, but for codes such as -9999, is a date such as 20241231.
 * Among days, a few may be mistyped, and are refused when read. Among months, none may be.
 * 1.2024 could be an exchange rate, so such a column needs a leading zero somewhere: 01.2024. */
static bool has_stamps(const LineSample *sample, int column) {
    int n_sure = 0, n_days = 0, n_others = 0;
    for (const SampledLine *entry = sample->entries + sample->first_row;
         entry < sample->entries + sample->count; entry++) {
        const double value = column < entry->record.n_used ? entry->cells[column].value : NAN;
        if (isnan(value) || missing_code_digits(value) >= 3 ||
            !layout_fits(&sample->layout, &entry->record))
            continue;
        const bool is_date = !isnan(date_of_stamp(value));
        n_sure += is_date && (value == floor(value) || entry->cells[column].padded);
        n_days += is_date && value > 1e7;
        n_others += !is_date;
    }
    return n_others == 0 ? n_sure > 0 : n_days >= 5 && n_others <= 1 + n_days / 20;
}

static bool finish(LineSample *sample, const Scanner *scanner, Pool *pool, Error *error) {
    const char *path = scanner->path;
    TextLayout *layout = &sample->layout;
    if (sample->failed) {
        *error = sample->error;
        return false;
    }
    if (sample->count == 0)
        return BAD_INPUT(error, "%s holds no table: %s empty, or all comments", path,
                         scanner->lines.first > 1 || scanner->lines.last > 0 ? "those lines are"
                                                                             : "it is");
    if (sample->header < 0)
        TRY(find_numeric_header(sample, path, error));
    const int top = (sample->header < 0 ? start_without_header : start_below_header)(sample);
    TRY(check_preamble(sample, top, scanner, error));
    TRY(sample_find_kinds(sample, error)); /* now without the header */
    layout->columns = POOL_NEW(pool, TableColumn, layout->width);
    TRY(succeeded(pool_status(pool), error));
    for (int i = 0; i < layout->width; i++) {
        const bool stamped = sample->kinds[i] == COLUMN_NUMBER && has_stamps(sample, i);
        layout->columns[i] = (TableColumn){.likely = stamped ? COLUMN_DATE : sample->kinds[i],
                                           .undecided = sample->blank[i],
                                           .has_stamps = stamped};
    }
    for (const SampledLine *entry = sample->entries + sample->first_row;
         entry < sample->entries + sample->count; entry++)
        for (int i = 0; i < MIN(entry->record.n_used, layout->width); i++) {
            const bool sure =
                !sample->blank[i] && sample->kinds[i] == COLUMN_NUMBER && !entry->cells[i].doubtful;
            layout->sure.point |= sure && entry->cells[i].mark == '.';
            layout->sure.comma |= sure && entry->cells[i].mark == ',';
        }
    return true;
}

bool find_layout(Scanner *scanner, char separator, Pool *pool, TextLayout *layout, Error *error) {
    const char *separators =
        separator ? (char[]){separator, '\0'} : "\t;,| "; /* the earlier wins a tie */
    const Position start = scanner->next;
    LineSample best = {0};
    bool ok = sample_best_separator(scanner, start, separators, &best, error);
    if (ok && best.n_rows == 0 && best.header >= 0) {
        scanner->hashed_is_data = true; /* every row may start with a label such as #12 */
        ok = sample_best_separator(scanner, start, separators, &best, error);
    }
    ok = ok && finish(&best, scanner, pool, error);
    *layout = best.layout;
    scanner->separator = layout->separator;
    scanner->hashed_is_data = layout->hashed_is_data;
    pool_release(&best.pool);
    return ok;
}
