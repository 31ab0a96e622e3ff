/* What one field of delimited text holds. */
#pragma once

#include <stdbool.h>

typedef enum {
    CELL_EMPTY,
    CELL_MISSING, /* NA, NaN and the like */
    CELL_DASH,    /* - or ***: missing among numbers, but a level among words */
    CELL_NUMBER,
    CELL_GROUPED, /* a number with thousands separators */
    CELL_HUGE,    /* an infinity, or past MAX_CELL_VALUE */
    CELL_DATE,    /* base/date.h gives its value */
    CELL_WORD,
} CellKind;

typedef struct {
    double value; /* correctly rounded; NaN unless it is a CELL_NUMBER */
    CellKind kind;
    char mark;     /* a number's decimal point or comma, or 0 */
    bool doubtful; /* as in 1,234: the mark could also separate thousands */
    bool integer;  /* only a sign and digits */
    bool padded;   /* with a leading zero, as in 01.5 */
} Cell;

Cell cell_read(const char *text);

/* For a message, after a field that is numbers which no separator tells apart, as (1.5 and
 * 1.5-2.5 are. NULL for any other field. */
const char *cell_why_tangled(const char *text);

static inline bool cell_is_numeric(CellKind kind) {
    return kind == CELL_NUMBER || kind == CELL_GROUPED || kind == CELL_HUGE;
}

static inline bool cell_is_text(CellKind kind) {
    return kind == CELL_WORD || kind == CELL_DATE;
}

static inline bool cell_is_blank(CellKind kind) {
    return kind == CELL_EMPTY || kind == CELL_MISSING || kind == CELL_DASH;
}
