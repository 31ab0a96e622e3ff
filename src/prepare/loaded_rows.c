#include "prepare/loaded_rows.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

bool loaded_rows_find(LoadedRows *rows, int column, double value, int64_t *row, Error *error) {
    RowBlock *block = &rows->survey.block;
    for (*row = 0; *row < rows->source->n_rows - 1; ++*row) {
        TRY(rows->source->read(rows->source, (Span){*row, 1}, block, error));
        if (block->x[column * block->capacity] == value)
            break;
    }
    return true;
}

bool loaded_rows_refuse(const LoadedRows *rows, int64_t row, Error *error, const char *format,
                        ...) {
    int64_t line = row + 1;
    TRY(!rows->store || rows->store->line_of(rows, row, &line, error));
    char cause[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return BAD_INPUT(error, "%s: %s %" PRId64 ": %s", rows->path, rows->row_word, line, cause);
}
