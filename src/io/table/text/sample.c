/* The first lines are split by each separator in turn, and the reading that finds the most rows of
 * numbers wins. The rows are then the lines of the commonest width, and the header is the line
 * above them that has words where they have numbers. A line that is unlike both ends the search:
 * it and all above it are a preamble. */
#include "io/table/text/sample.h"

#include <inttypes.h>
#include <string.h>

/* A sample ends at MOST_RECORDS or MOST_BYTES, or when it has both of the ENOUGH. */
enum {
    MOST_RECORDS = 2000,
    MOST_BYTES = 2 * TABLE_MAX_LINE,
    ENOUGH_ROWS = 4,
    ENOUGH_BYTES = 1 << 18,
};

enum { MOST_STRAY_ROWS = 2 }; /* three could be fitted */

static bool is_assignment(const char *field) {
    return strcmp(field, "=") == 0 || (strchr(field, '=') && field[strlen(field) - 1] == ',');
}

static bool describe(const Scanner *scanner, SampledLine *entry, Pool *pool, Error *error) {
    entry->record = scanner->record;
    entry->end = scanner->next;
    if (entry->record.n_fields > TABLE_MAX_COLUMNS)
        return BAD_INPUT(error, "%s:%" PRId64 ": more than the limit of %d columns", scanner->path,
                         entry->record.start.line + 1, TABLE_MAX_COLUMNS);
    entry->cells = POOL_NEW(pool, Cell, entry->record.n_used);
    TRY(succeeded(pool_status(pool), error));
    for (int i = 0; i < entry->record.n_used; i++) {
        entry->cells[i] = cell_read(scanner_field(scanner, i));
        entry->n_numbers += cell_is_numeric(entry->cells[i].kind);
        entry->n_words += cell_is_text(entry->cells[i].kind);
        entry->n_dates += entry->cells[i].kind == CELL_DATE;
        entry->is_setting |= scanner->separator == ' ' && is_assignment(scanner_field(scanner, i));
    }
    const char *first = scanner_field(scanner, 0);
    entry->has_label = *first && (strcmp(first, "%") == 0 || first[strlen(first) - 1] == ':');
    entry->is_rule =
        entry->record.n_fields == 1 && strspn(first, "-=_+") > 2 && !first[strspn(first, "-=_+")];
    entry->has_separators = entry->record.n_fields == 1 && strpbrk(first, ",;\t");
    return true;
}

static bool has_values(const SampledLine *entry) {
    return entry->n_numbers > 0 || (entry->n_dates > 0 && entry->n_dates == entry->n_words);
}

static bool collect(Scanner *scanner, LineSample *sample, Error *error) {
    TextRecord comment = {0};
    const int64_t start = scanner->next.offset;
    while (sample->count < MOST_RECORDS && scanner->next.offset - start < MOST_BYTES &&
           (sample->n_rows < ENOUGH_ROWS || scanner->next.offset - start < ENOUGH_BYTES)) {
        TRY(scanner_next(scanner, error));
        if (scanner->record.kind == RECORD_END)
            break;
        if (scanner->record.n_used == 0)
            continue;
        if (scanner->record.kind != RECORD_PLAIN) {
            comment = scanner->record;
            continue;
        }
        SampledLine *entry = &sample->entries[sample->count];
        TRY(describe(scanner, entry, &sample->pool, error));
        entry->comment = comment;
        comment = (TextRecord){0};
        sample->count++;
        sample->n_rows += has_values(entry);
    }
    return true;
}

/* Lines of mostly numbers have the largest vote. A line with none has a tiny one, so that a header
 * settles a tie, and a file of only text has a width. */
static int commonest_width(LineSample *sample) {
    int widest = 0, best = 0;
    for (int e = 0; e < sample->count; e++)
        widest = MAX(widest, sample->entries[e].record.n_fields);
    int64_t *votes = POOL_NEW(&sample->pool, int64_t, widest + 1);
    for (int e = 0; votes && e < sample->count; e++) {
        const SampledLine *entry = &sample->entries[e];
        const int width = entry->record.n_fields;
        votes[width] +=
            1 + MOST_RECORDS * (entry->n_numbers > entry->n_words ? 3 : entry->n_numbers > 0);
        best = votes[width] > votes[best] ? width : best;
    }
    return best;
}

bool sample_is_full_row(const LineSample *sample, const SampledLine *entry) {
    return entry->record.n_fields == sample->layout.width && entry->n_numbers + entry->n_dates > 0;
}

static bool is_numeric(const LineSample *sample, int column) {
    return !sample->blank[column] && sample->kinds[column] != COLUMN_CATEGORY;
}

bool sample_find_kinds(LineSample *sample, Error *error) {
    TextLayout *layout = &sample->layout;
    int(*counts)[COLUMN_DATE + 1] = pool_take(&sample->pool, layout->width + 1, sizeof *counts);
    sample->kinds = POOL_NEW(&sample->pool, ColumnKind, layout->width + 1);
    sample->blank = POOL_NEW(&sample->pool, bool, layout->width + 1);
    TRY(succeeded(pool_status(&sample->pool), error));
    for (int e = sample->header + 1; e < sample->count; e++) {
        const SampledLine *entry = &sample->entries[e];
        if (!sample_is_full_row(sample, entry))
            continue;
        layout->n_used = MAX(layout->n_used, entry->record.n_used);
        for (int i = 0; i < entry->record.n_used; i++)
            counts[i][kind_of_cell(entry->cells[i].kind)] += !cell_is_blank(entry->cells[i].kind);
    }
    sample->n_numeric = 0;
    sample->n_numbers = sample->n_words = 0;
    for (int i = 0; i < layout->width; i++) {
        const int numbers = counts[i][COLUMN_NUMBER], dates = counts[i][COLUMN_DATE],
                  words = counts[i][COLUMN_CATEGORY];
        sample->kinds[i] = numbers >= words + dates   ? COLUMN_NUMBER
                           : dates >= words + numbers ? COLUMN_DATE
                                                      : COLUMN_CATEGORY;
        sample->blank[i] = numbers + dates + words == 0;
        sample->n_numeric += is_numeric(sample, i);
        sample->n_numbers += numbers;
        sample->n_words += words + dates;
    }
    layout->first_is_text = sample->kinds[0] != COLUMN_NUMBER;
    return true;
}

Census sample_census(const LineSample *sample, const SampledLine *entry) {
    Census census = {0};
    for (int i = 0; i < MIN(entry->record.n_used, sample->layout.width); i++) {
        const CellKind cell = entry->cells[i].kind;
        if (is_numeric(sample, i) && !cell_is_blank(cell))
            ++*(kind_of_cell(cell) == sample->kinds[i] ? &census.numbers : &census.words);
    }
    return census;
}

/* Lines such as "Rows,1030,,," above the header hold a number too, so ask for several. */
static int find_first_row(const LineSample *sample, int from) {
    int sparse = sample->count;
    for (int e = from; e < sample->count; e++) {
        const Census census = sample_census(sample, &sample->entries[e]);
        if (!sample_is_full_row(sample, &sample->entries[e]) || census.words > 0)
            continue;
        if (2 * census.numbers > sample->n_numeric)
            return e;
        sparse = MIN(sparse, e);
    }
    return sparse;
}

bool sample_could_be_row(const LineSample *sample, int e) {
    const SampledLine *entry = &sample->entries[e];
    const Census census = sample_census(sample, entry);
    if (layout_fits(&sample->layout, &entry->record))
        return census.words == 0;
    const bool starts_wrong = is_numeric(sample, 0) && entry->cells[0].kind == CELL_WORD;
    return census.numbers > 0 && census.numbers >= census.words && !starts_wrong &&
           !sample_has_gap_after(sample, e);
}

static bool has_shape_of_header(const LineSample *sample, const SampledLine *entry) {
    return entry->record.n_fields >= sample->layout.n_used &&
           entry->record.n_used <= sample->layout.width && !entry->is_setting && !entry->is_rule;
}

int sample_header_rank(const LineSample *sample, int e) {
    const SampledLine *entry = &sample->entries[e];
    if (!has_shape_of_header(sample, entry) || entry->n_words == 0)
        return 0;
    const Census census = sample_census(sample, entry);
    if (census.words == 0)
        return e == 0 && entry->n_numbers == 0;
    return census.numbers == 0 && 2 * entry->n_words > sample->layout.n_used ? 2 : 1;
}

/* R leaves the column of row names out of the header. */
static bool starts_with_row_names(const LineSample *sample) {
    const SampledLine *first = &sample->entries[sample->first_row];
    bool counts = sample->layout.separator != ',', quoted = true;
    const SampledLine *last = &sample->entries[sample->count - 1];
    while (last > first && !sample_is_full_row(sample, last)) /* a footer */
        last--;
    for (const SampledLine *entry = first; entry <= last; entry++) {
        quoted &= entry->record.first_is_quoted;
        counts &= entry->cells[0].integer &&
                  (entry == first || entry->cells[0].value != entry[-1].cells[0].value);
    }
    return quoted || counts || sample->kinds[0] == COLUMN_CATEGORY;
}

/* The column of the first field of the line just above the rows, if that line is words and one
 * field too long ("Data: y x") or too short; otherwise 0. */
static int header_shift(const LineSample *sample) {
    if (sample->first_row == 0 || sample->first_row == sample->count)
        return 0;
    const SampledLine *entry = &sample->entries[sample->first_row - 1];
    const int shift = sample->layout.width - entry->record.n_fields;
    if (entry->n_words != entry->record.n_fields || entry->is_setting)
        return 0;
    if (shift == 1 && sample->header < 0 && entry->n_words > 1 && starts_with_row_names(sample))
        return 1;
    return shift == -1 && entry->has_label ? -1 : 0;
}

/* The first entry, not above `from`, that no preamble separates from the rows. */
static int find_top(const LineSample *sample, int from) {
    for (int e = sample->first_row - 1; e >= from && sample->first_row < sample->count; e--) {
        const SampledLine *entry = &sample->entries[e];
        if (entry->is_rule || sample_could_be_row(sample, e))
            continue;
        if (!has_shape_of_header(sample, entry))
            return e + 1;
        const Census census = sample_census(sample, entry);
        if (census.numbers > 0 && census.words > census.numbers && sample_has_gap_after(sample, e))
            return e;
    }
    return from;
}

static void find_header(LineSample *sample, int from) {
    sample->first_row = find_first_row(sample, from);
    for (int e = find_top(sample, from), best = 1; e < sample->first_row; e++) {
        const int rank = sample_header_rank(sample, e);
        if (rank >= best) {
            sample->header = e;
            best = rank;
        }
    }
    sample->layout.header_shift = header_shift(sample);
    if (sample->layout.header_shift != 0)
        sample->header = sample->first_row - 1;
}

static bool is_like_row(const LineSample *sample, int e) {
    const SampledLine *entry = &sample->entries[e];
    const Census census = sample_census(sample, entry);
    return layout_fits(&sample->layout, &entry->record) && census.numbers > 0 &&
           census.numbers >= census.words;
}

static int run_length(const LineSample *sample, int first) {
    int end = first;
    while (end < sample->count && is_like_row(sample, end))
        end++;
    return end - first;
}

/* A row or two with no header, then words, and then a far longer run: that run is the table. */
static void pass_stray_rows(LineSample *sample) {
    const int n_stray = run_length(sample, sample->first_row), next = sample->first_row + n_stray;
    if (sample->header >= 0 || n_stray > MOST_STRAY_ROWS || next == sample->count)
        return;
    const Census census = sample_census(sample, &sample->entries[next]);
    if (census.words > census.numbers &&
        run_length(sample, find_first_row(sample, next)) > 4 * n_stray)
        find_header(sample, next);
}

static bool take_sample(Scanner *scanner, Position start, LineSample *sample, Error *error) {
    scanner->next = start;
    sample->layout.separator = scanner->separator;
    sample->layout.hashed_is_data = scanner->hashed_is_data;
    sample->layout.rows = start;
    sample->entries = POOL_NEW(&sample->pool, SampledLine, MOST_RECORDS);
    TRY(succeeded(pool_status(&sample->pool), error));
    sample->failed = !collect(scanner, sample, &sample->error);
    sample->layout.width = commonest_width(sample);
    sample->header = -1;
    TRY(sample_find_kinds(sample, error));
    find_header(sample, 0);
    pass_stray_rows(sample);
    for (int e = 0; e < sample->count; e++)
        sample->n_like += is_like_row(sample, e) ||
                          (has_values(&sample->entries[e]) && sample_could_be_row(sample, e));
    return true;
}

/* The number of rows, with a bonus of a quarter if they have a header. */
static int64_t merit(const LineSample *sample) {
    const bool named = sample->header >= 0 && !sample->entries[sample->header].has_separators;
    return sample->n_like * (named ? 5 : 4);
}

static bool is_better(const LineSample *sample, const LineSample *best) {
    if (merit(sample) != merit(best))
        return merit(sample) > merit(best);
    if (sample->n_numbers != best->n_numbers)
        return sample->n_numbers > best->n_numbers;
    if (sample->n_numbers == 0)
        return !best->failed && best->layout.width <= 1 &&
               (sample->failed || (sample->layout.width > 1 && sample->header >= 0 &&
                                   sample->entries[sample->header].record.n_fields > 1));
    return sample->n_words < best->n_words;
}

bool sample_best_separator(Scanner *scanner, Position start, const char *separators,
                           LineSample *best, Error *error) {
    for (const char *separator = separators; *separator; separator++) {
        LineSample sample = {0};
        scanner->separator = *separator;
        const bool ok = take_sample(scanner, start, &sample, error);
        const bool wins = ok && (!best->entries || is_better(&sample, best));
        pool_release(wins ? &best->pool : &sample.pool);
        if (wins)
            *best = sample;
        TRY(ok);
    }
    return true;
}
