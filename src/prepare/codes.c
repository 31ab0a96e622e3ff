#include "prepare/codes.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

enum { MAX_NOTES = 5 };

typedef struct {
    double value; /* NaN if this end of the column is no candidate */
    int64_t count, first_row;
} Code;

typedef struct {
    Code ends[2];
    double low, high; /* of the other values */
} ColumnEnds;

static double if_code(double value) {
    return missing_code_digits(value) > 1 ? value : NAN;
}

static bool is_candidate(const ColumnEnds *column) {
    return !isnan(column->ends[0].value) || !isnan(column->ends[1].value);
}

static void tally(ColumnEnds *column, const double *values, Span span) {
    for (int64_t i = 0; i < span.count; i++) {
        Code *code = &column->ends[values[i] == column->ends[1].value];
        if (values[i] == code->value) {
            code->first_row = code->count++ == 0 ? span.first + i : code->first_row;
        } else if (isnan(if_code(values[i]))) { /* or one code would hide another */
            column->low = MIN(column->low, values[i]);
            column->high = MAX(column->high, values[i]);
        }
    }
}

static bool tally_columns(RowSource *source, RowBlock *block, ColumnEnds *columns, Error *error) {
    FOR_PARTS (span, ((Span){0, source->n_rows}), block->capacity) {
        TRY(source->read(source, span, block, error));
        for (int c = 0; c <= source->n_inputs; c++)
            if (is_candidate(&columns[c]))
                tally(&columns[c], c < source->n_inputs ? block->x + c * block->capacity : block->t,
                      span);
    }
    return true;
}

static bool stands_apart(const ColumnEnds *column, const Code *code) {
    const double gap = fmax(column->low - code->value, code->value - column->high);
    return code->count > 0 && column->high > column->low && gap > column->high - column->low;
}

static bool note_code(const LoadedRows *rows, const Code *code, const char *name, Dataset *dataset,
                      Error *error) {
    int64_t line = 0;
    TRY(rows->store->line_of(rows, code->first_row, &line, error));
    const bool one = code->count == 1;
    return ADD_NOTE(dataset, error,
                    "Check '%s': it is %.7g in %" PRId64 " row%s %s %" PRId64
                    ", far from its other values. If that means missing, list it in data.missing.",
                    text_excerpt(name).text, code->value, code->count,
                    one ? ", at" : "s, the first at", rows->row_word, line);
}

bool codes_note(LoadedRows *rows, Dataset *dataset, Error *error) {
    Survey *survey = &rows->survey;
    const int n_inputs = survey->n_inputs;
    ColumnEnds *columns = POOL_NEW(&survey->pool, ColumnEnds, n_inputs + 1);
    TRY(succeeded(pool_status(&survey->pool), error));
    bool any = false;
    for (int c = 0; c <= n_inputs; c++) {
        columns[c] = (ColumnEnds){.low = INFINITY, .high = -INFINITY};
        columns[c].ends[0].value = if_code(survey->columns[c].min);
        columns[c].ends[1].value = if_code(survey->columns[c].max);
        any |= is_candidate(&columns[c]);
    }
    TRY(!any || tally_columns(rows->source, &survey->block, columns, error));
    int n_notes = 0;
    for (int c = n_inputs; c >= 0; c--) /* the target first */
        for (const Code *code = columns[c].ends; code < columns[c].ends + 2; code++)
            if (stands_apart(&columns[c], code) && n_notes++ < MAX_NOTES)
                TRY(note_code(rows, code,
                              c < n_inputs ? dataset->inputs[c].name : dataset->target.name,
                              dataset, error));
    return true;
}
