/* Finding the separator, the header and the first row from the start of a text file. */
#pragma once

#include "io/table/text/scanner.h"

/* Whether some number shows for certain that the decimal mark is a point, or a comma. */
typedef struct {
    bool point, comma;
} SureMarks;

typedef struct {
    char separator;
    bool hashed_is_data;
    int width;          /* fields in a row, perhaps with empty ones at the end */
    int n_used;         /* up to the last column that has a name or a value */
    bool first_is_text; /* the first column */
    SureMarks sure;
    Position rows;
    /* Each of these has kind RECORD_END if there is none. */
    TextRecord header;
    TextRecord rival;   /* a line above the header that could be one too */
    TextRecord title;   /* without a header: the last line above the rows */
    TextRecord comment; /* without a header: a comment above the rows with a word for each column */
} TextLayout;

/* The scanner must still remember. It is left set for this layout, at some early position. */
bool layout_find(Scanner *scanner, TextLayout *layout, Error *error);

/* A row may differ from the others in a trailing separator, but only if no cell can have slipped.
 */
static inline bool layout_fits(const TextLayout *layout, const TextRecord *row) {
    return row->n_fields == layout->width || row->n_used == layout->n_used;
}
