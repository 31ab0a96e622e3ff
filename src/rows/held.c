#include "rows/held.h"

#include "base/grow.h"

typedef struct LineRun {
    int64_t row, line; /* of its first */
} LineRun;

int64_t held_bytes(const HeldRows *held) {
    return held->n_rows * held->width * (int64_t)sizeof(double) +
           held->n_runs * (int64_t)sizeof(LineRun);
}

static bool note_line(HeldRows *held, int64_t row, int64_t line, Error *error) {
    const int64_t last = held->n_runs - 1;
    if (last >= 0 && line - held->runs[last].line == row - held->runs[last].row)
        return true;
    TRY(GROW(held->runs, held->run_capacity, held->n_runs + 1, error));
    held->runs[held->n_runs++] = (LineRun){row, line};
    return true;
}

bool held_append(HeldRows *held, const double *values, int64_t stride, const int64_t *lines,
                 int64_t n_rows, Error *error) {
    TRY(GROW(held->values, held->capacity, (held->n_rows + n_rows) * held->width, error));
    for (int64_t i = 0; i < n_rows; i++, held->n_rows++) {
        TRY(note_line(held, held->n_rows, lines[i], error));
        for (int c = 0; c < held->width; c++)
            held->values[held->n_rows * held->width + c] = values[c * stride + i];
    }
    return true;
}

void held_read(const HeldRows *held, Span rows, double *values, int64_t stride, int n_columns) {
    enum { TILE = 64 }; /* rows that stay in cache while their columns are picked out */
    FOR_PARTS (tile, rows, TILE)
        for (int c = 0; c < n_columns; c++)
            for (int64_t row = tile.first; row < tile.first + tile.count; row++)
                values[c * stride + row - rows.first] = held->values[row * held->width + c];
}

int64_t held_line(const HeldRows *held, int64_t row) {
    int64_t low = 0;
    for (int64_t high = held->n_runs - 1; low < high;) {
        const int64_t middle = (low + high + 1) / 2;
        if (held->runs[middle].row <= row)
            low = middle;
        else
            high = middle - 1;
    }
    return held->runs[low].line + row - held->runs[low].row;
}

void held_keep_columns(HeldRows *held, const bool *keep) {
    const double *from = held->values;
    double *to = held->values;
    for (int64_t row = 0; row < held->n_rows; row++)
        for (int c = 0; c < held->width; c++, from++)
            if (keep[c])
                *to++ = *from;
    for (int c = 0, width = held->width; c < width; c++)
        held->width -= !keep[c];
}

void held_truncate(HeldRows *held, int64_t n_rows) {
    const int64_t count = MAX(1, n_rows * held->width);
    double *values = realloc(held->values, count * sizeof(double));
    held->n_rows = n_rows;
    if (values) {
        held->values = values;
        held->capacity = count;
    }
}

void held_free(HeldRows *held) {
    free(held->values);
    free(held->runs);
    *held = (HeldRows){0};
}
