/* The first lines are split by each separator in turn, and the reading that finds the most rows of
 * numbers wins. The rows are then the lines of the commonest width, and the header is the line
 * above them that has words where they have numbers. */
#include "io/table/text/layout.h"

#include <inttypes.h>

#include "base/grow.h"
#include "base/pool.h"
#include "io/table/format.h"
#include "io/table/text/cell.h"

/* A sample ends at MOST_RECORDS or MOST_BYTES, or when it has both of the ENOUGH. */
enum {
    MOST_RECORDS = 2000,
    MOST_BYTES = 2 * TABLE_MAX_LINE,
    ENOUGH_ROWS = 4,
    ENOUGH_BYTES = 1 << 18,
};

typedef struct {
    TextRecord record;
    Position end;
    TextRecord comment; /* the one just above it */
    Cell *cells;
    int n_numbers, n_words;
    bool has_separators; /* it is one field, but another separator would split it */
} SampledLine;

typedef struct {
    SampledLine *entries; /* the plain records that are not empty */
    int count;
    bool *numeric; /* [width] columns of mostly numbers */
    int n_numeric;
    int64_t n_rows;             /* entries with a number */
    int64_t n_numbers, n_words; /* in those of the commonest width */
    int first_row;              /* the first entry that is surely a row, or `count` */
    int header;                 /* or -1 */
    TextLayout layout;
    bool failed; /* `error` ended it early, which matters only if this separator is the right one */
    Error error;
    Pool pool;
} LineSample;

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
        entry->n_words += entry->cells[i].kind == CELL_WORD;
    }
    entry->has_separators =
        entry->record.n_fields == 1 && strpbrk(scanner_field(scanner, 0), ",;\t");
    return true;
}

static bool collect(Scanner *scanner, LineSample *sample, Error *error) {
    TextRecord comment = {0};
    while (sample->count < MOST_RECORDS && scanner->next.offset < MOST_BYTES &&
           (sample->n_rows < ENOUGH_ROWS || scanner->next.offset < ENOUGH_BYTES)) {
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
        sample->n_rows += entry->n_numbers > 0;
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

static bool is_full_row(const LineSample *sample, const SampledLine *entry) {
    return entry->record.n_fields == sample->layout.width && entry->n_numbers > 0;
}

static bool find_numeric_columns(LineSample *sample, Error *error) {
    TextLayout *layout = &sample->layout;
    int *numbers = POOL_NEW(&sample->pool, int, layout->width + 1);
    int *words = POOL_NEW(&sample->pool, int, layout->width + 1);
    sample->numeric = POOL_NEW(&sample->pool, bool, layout->width + 1);
    TRY(succeeded(pool_status(&sample->pool), error));
    for (const SampledLine *entry = sample->entries; entry < sample->entries + sample->count;
         entry++) {
        if (!is_full_row(sample, entry))
            continue;
        layout->n_used = MAX(layout->n_used, entry->record.n_used);
        sample->n_numbers += entry->n_numbers;
        sample->n_words += entry->n_words;
        for (int i = 0; i < entry->record.n_used; i++) {
            numbers[i] += cell_is_numeric(entry->cells[i].kind);
            words[i] += entry->cells[i].kind == CELL_WORD;
        }
    }
    for (int i = 0; i < layout->width; i++) {
        sample->numeric[i] = numbers[i] > 0 && numbers[i] >= words[i];
        sample->n_numeric += sample->numeric[i];
    }
    layout->first_is_text = words[0] > numbers[0];
    return true;
}

typedef struct {
    int words, numbers;
} Census;

/* Of an entry's cells in the numeric columns. */
static Census take_census(const LineSample *sample, const SampledLine *entry) {
    Census census = {0};
    for (int i = 0; i < MIN(entry->record.n_used, sample->layout.width); i++) {
        census.words += sample->numeric[i] && entry->cells[i].kind == CELL_WORD;
        census.numbers += sample->numeric[i] && cell_is_numeric(entry->cells[i].kind);
    }
    return census;
}

/* Lines such as "Rows,1030,,," above the header hold a number too, so ask for several. */
static int find_first_row(const LineSample *sample) {
    int sparse = sample->count;
    for (int e = 0; e < sample->count; e++) {
        const Census census = take_census(sample, &sample->entries[e]);
        if (!is_full_row(sample, &sample->entries[e]) || census.words > 0)
            continue;
        if (2 * census.numbers > sample->n_numeric)
            return e;
        sparse = MIN(sparse, e);
    }
    return sparse;
}

/* 0 if it cannot be the header, 2 if it plainly could, and 1 if it is sparse or partly numbers. */
static int header_rank(const LineSample *sample, int e) {
    const SampledLine *entry = &sample->entries[e];
    if (entry->record.n_fields < sample->layout.n_used ||
        entry->record.n_used > sample->layout.width || entry->n_words == 0)
        return 0;
    const Census census = take_census(sample, entry);
    if (census.words == 0)
        return e == 0 && entry->n_numbers == 0;
    return census.numbers == 0 && 2 * entry->n_words > sample->layout.n_used ? 2 : 1;
}

static void find_header(LineSample *sample) {
    int best = 1;
    sample->header = -1;
    for (int e = 0; e < sample->first_row; e++) {
        const int rank = header_rank(sample, e);
        if (rank < best)
            continue;
        sample->layout.rival = sample->layout.header;
        sample->layout.header = sample->entries[e].record;
        sample->header = e;
        best = rank;
    }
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
    TRY(find_numeric_columns(sample, error));
    sample->first_row = find_first_row(sample);
    find_header(sample);
    return true;
}

/* Rows, and a quarter more under a header. */
static int64_t merit(const LineSample *sample) {
    const bool named = sample->header >= 0 && !sample->entries[sample->header].has_separators;
    return sample->n_rows * (named ? 5 : 4);
}

static bool is_better(const LineSample *sample, const LineSample *best) {
    if (merit(sample) != merit(best))
        return merit(sample) > merit(best);
    if (sample->n_numbers != best->n_numbers)
        return sample->n_numbers > best->n_numbers;
    if (sample->n_numbers == 0)
        return !best->failed && best->layout.width <= 1 &&
               (sample->failed || sample->layout.width > 1);
    return sample->n_words < best->n_words;
}

static bool choose_separator(Scanner *scanner, Position start, const char *separators,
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

/* Whether, past any first cell that is no number, the first row is evenly rising integers above
 * rows with almost none: names such as years or wavelengths. */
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
        sample->layout.header = entry->record;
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

/* Without a header, a line that could be a damaged row counts as a row, to be refused later. */
static void start_without_header(LineSample *sample) {
    TextLayout *layout = &sample->layout;
    for (const SampledLine *entry = sample->entries; entry < sample->entries + sample->count;
         entry++) {
        const bool has_values = entry->n_words == 0 || is_full_row(sample, entry) ||
                                take_census(sample, entry).words == 0;
        if (has_values && (entry->n_numbers > 0 || layout_fits(layout, &entry->record))) {
            const TextRecord *comment = &entry->comment;
            if (comment->n_used >= layout->n_used && comment->n_used <= layout->width)
                layout->comment = *comment;
            return;
        }
        layout->title = entry->record;
        layout->rows = entry->end;
    }
}

static bool finish(LineSample *sample, const char *path, Error *error) {
    TextLayout *layout = &sample->layout;
    if (sample->failed) {
        *error = sample->error;
        return false;
    }
    if (sample->count == 0)
        return BAD_INPUT(error, "%s holds no table: it is empty, or all comments", path);
    if (sample->header < 0)
        TRY(find_numeric_header(sample, path, error));
    if (sample->header < 0) {
        start_without_header(sample);
    } else {
        layout->rows = sample->entries[sample->header].end;
        layout->n_used = MAX(layout->n_used, layout->header.n_used);
    }
    for (const SampledLine *entry = sample->entries + sample->first_row;
         entry < sample->entries + sample->count; entry++)
        for (int i = 0; i < MIN(entry->record.n_used, layout->width); i++) {
            const bool sure = sample->numeric[i] && !entry->cells[i].doubtful;
            layout->sure.point |= sure && entry->cells[i].mark == '.';
            layout->sure.comma |= sure && entry->cells[i].mark == ',';
        }
    return true;
}

/* Excel's first line "sep=;" names the separator. */
static bool read_separator_line(Scanner *scanner, char *separators, Error *error) {
    const Position start = scanner->next;
    TRY(scanner_next(scanner, error));
    const char *line = scanner->buffer + start.offset;
    if (strncmp(line, "sep=", 4) == 0 && strcspn(line, "\r\n") == 5) {
        separators[0] = line[4];
        separators[1] = '\0';
    } else {
        scanner->next = start;
    }
    return true;
}

bool layout_find(Scanner *scanner, TextLayout *layout, Error *error) {
    char separators[] = "\t;,| "; /* the earlier wins a tie */
    TRY(read_separator_line(scanner, separators, error));
    const Position start = scanner->next;
    LineSample best = {0};
    bool ok = choose_separator(scanner, start, separators, &best, error);
    if (ok && best.n_rows == 0 && best.header >= 0) {
        scanner->hashed_is_data = true; /* every row may start with a label such as #12 */
        ok = choose_separator(scanner, start, separators, &best, error);
    }
    ok = ok && finish(&best, scanner->path, error);
    *layout = best.layout;
    scanner->separator = layout->separator;
    scanner->hashed_is_data = layout->hashed_is_data;
    pool_release(&best.pool);
    return ok;
}
