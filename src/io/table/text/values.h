/* The cells of the selected columns as doubles, and the faults that only a whole column shows. */
#pragma once

#include "base/date.h"
#include "io/table/text/layout.h"

/* The first cell of some kind in a column. */
typedef struct {
    int64_t line; /* 0 if there has been none */
    Excerpt cell;
} Sighting;

/* What a selected column has held so far. */
typedef struct {
    int64_t n_cells[COLUMN_DATE + 1]; /* by the kind that each suggests */
    Sighting fault, point, comma;
    const char *cause; /* of the fault */
    SureMarks sure;
    bool has_small_integer;
} CellTally;

/* What next_row remembers. */
typedef struct {
    int64_t count;
    int64_t last_line;        /* of the last row, or 0 */
    int64_t no_footer_before; /* a line that is known to be a row */

    int64_t n_totals; /* rows with a label such as Total or Mean */
    /* The last rows, if each has a label such as those or SD, and no two the same. Below a total, a
     * few may have any label. */
    struct {
        int64_t first_line, n_totals, n_others;
        uint32_t labels; /* a bit for each */
    } summary;
} RowsSoFar;

typedef struct DelimitedFile {
    Scanner scanner;
    TextLayout layout;
    CellTally *tallies; /* [n_selected] */
    DayOrder day_order;
    int64_t order_line; /* of the date that settled it, or 0 */
    RowsSoFar so_far;
} DelimitedFile;

/* The current record, into values[k * stride] for each selected column k. */
bool values_read(Table *table, double *values, int64_t stride, Error *error);

/* After each block of rows. */
bool values_check(const Table *table, bool at_end, Error *error);

/* Once every row is read: whether this selected, optional column was taken for numbers or dates,
 * but mostly holds something else. */
bool text_is_words(const Table *table, int selected);
