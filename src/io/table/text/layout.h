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
    int width;                            /* fields in a row, perhaps with empty ones at the end */
    int n_used;                           /* up to the last column that has a name or a value */
    bool first_is_text, first_has_values; /* the first column is words or dates; numbers or dates */
    TableColumn *columns;                 /* [width], with only `likely` and `undecided` set */
    SureMarks sure;
    Position rows;
    int header_shift; /* the column of the header's first field */
    bool odd_header;  /* these two as in Table */
    int64_t last_heading;
    TextRecord rivals[TABLE_MAX_RIVALS]; /* lines that could be the header too, from it upwards */
    int n_rivals, n_above_units; /* the first of them have only units between them and the rows */
                                 /* Each of these has kind RECORD_END if there is none. */
    TextRecord header;
    TextRecord title;   /* without a header: the last line above the rows */
    TextRecord comment; /* without a header: a comment above the rows with a word for each column */
} TextLayout;

/* For a cell that is not blank. */
static inline ColumnKind kind_of_cell(CellKind cell) {
    return cell == CELL_WORD ? COLUMN_CATEGORY : cell == CELL_DATE ? COLUMN_DATE : COLUMN_NUMBER;
}

/* A row may differ from the others in a trailing separator, but only if no cell can have slipped.
 */
static inline bool layout_fits(const TextLayout *layout, const TextRecord *row) {
    return row->n_fields == layout->width || row->n_used == layout->n_used;
}
