/* How a text file is laid out: its separator, its header and its first row. */
#pragma once

#include "io/table/format.h"
#include "io/table/text/cell.h"
#include "io/table/text/scanner.h"

/* Whether some number shows for certain that the decimal mark is a point, or a comma. */
typedef struct {
    bool point, comma;
} SureMarks;

typedef struct {
    char separator;
    bool hashed_is_data;
    int width;            /* fields in a row, perhaps with empty ones at the end */
    int n_used;           /* up to the last column that has a name or a value */
    bool first_is_text;   /* the first column is words or dates */
    TableColumn *columns; /* [width], with only what their cells suggest */
    SureMarks sure;
    Position rows;
    int header_shift;                  /* the column of the header's first field */
    bool odd_header, has_plain_header; /* these four as in Table */
    int64_t last_heading, stray_line;
    TextRecord rivals[TABLE_MAX_RIVALS]; /* lines that could be the header too, from it upwards */
    int n_rivals, n_above_units; /* the first of them have only units between them and the rows */
                                 /* Each of these has kind RECORD_END if there is none. */
    TextRecord header;
    TextRecord title;   /* without a header: the last line above the rows */
    TextRecord comment; /* without a header: a comment above the rows with a word for each column */
} TextLayout;

/* Some of a line's cells. */
typedef struct {
    int words, numbers;
} Census;

/* The longest run of lines outside the table that have one width, and hold numbers or dates. Lines
 * with a label could be settings, so they count only below a header. Starts as zeros. */
typedef struct {
    int width; /* of the last line, if it was such a line or all words; otherwise 0 */
    int64_t length, longest;
    int64_t last_line; /* of the longest */
} OtherRun;

static inline void other_run_add(OtherRun *run, const TextRecord *line, Census cells) {
    const bool goes_on = line->n_fields == run->width;
    const bool is_row = cells.numbers > MAX(1, cells.words) && (cells.words == 0 || goes_on);
    run->length = !is_row ? 0 : goes_on ? run->length + 1 : 1;
    run->width = is_row || cells.numbers == 0 ? line->n_fields : 0;
    if (run->length > run->longest) {
        run->longest = run->length;
        run->last_line = line->start.line + 1;
    }
}

/* Whether the user could have meant it, and not the table of n_rows. */
static inline bool other_run_is_table(const OtherRun *run, int64_t n_rows) {
    return run->longest >= 3 && 4 * run->longest >= n_rows;
}

/* For a cell that is not blank. */
static inline ColumnKind kind_of_cell(CellKind cell) {
    return cell == CELL_WORD ? COLUMN_CATEGORY : cell == CELL_DATE ? COLUMN_DATE : COLUMN_NUMBER;
}

/* A row may differ from the others in a trailing separator, but only if no cell can have slipped.
 */
static inline bool layout_fits(const TextLayout *layout, const TextRecord *row) {
    return row->n_fields == layout->width || row->n_used == layout->n_used;
}
