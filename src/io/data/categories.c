#include "io/data/categories.h"

#include <stdlib.h>

#include "io/data/notes.h"

/* Its name comes first, for levels_compare. */
typedef struct {
    const char *name;
    int code;       /* as read */
    int64_t n_rows; /* usable ones */
} MetLevel;

static const Levels *levels_met(const FileRows *rows, int input) {
    return table_selected(rows->table, input)->levels;
}

static bool refuse_count(const FileRows *rows, const Column *column, Error *error) {
    return BAD_INPUT(error,
                     "%s: column '%s' has more than the limit of %d levels; leave it out of the "
                     "inputs, or resample by it with --group-by",
                     rows->table->path, column->name, MAX_CATEGORY_LEVELS);
}

/* n_rows[input][code], for the inputs that have such an array. */
static bool count_rows(FileRows *rows, RowBlock *block, int64_t **n_rows, Error *error) {
    RowSource *source = &rows->source;
    FOR_PARTS (span, ((Span){0, source->n_rows}), block->capacity) {
        TRY(source->read(source, span, block, error));
        for (int d = 0; d < source->n_inputs; d++)
            for (int64_t i = 0; n_rows[d] && i < span.count; i++)
                n_rows[d][(int)block->x[d * block->capacity + i]]++;
    }
    return true;
}

/* Sets the column's levels, and codes[as read] to the new codes. An unused level gets one past the
 * last. */
static bool sort_levels(const FileRows *rows, MetLevel *met, int n_met, Column *column, int *codes,
                        Pool *pool, Error *error) {
    Names *levels = &column->levels;
    levels->items = POOL_NEW(pool, const char *, MIN(n_met, MAX_CATEGORY_LEVELS));
    TRY(succeeded(pool_status(pool), error));
    qsort(met, n_met, sizeof *met, levels_compare);
    for (const MetLevel *level = met; level < met + n_met; level++) {
        codes[level->code] = levels->count;
        if (level->n_rows == 0)
            continue;
        if (levels->count == MAX_CATEGORY_LEVELS)
            return refuse_count(rows, column, error);
        if (!text_is_utf8(level->name))
            return BAD_INPUT(error,
                             "%s: column '%s' has text that is not in the UTF-8 encoding; save the "
                             "file as UTF-8, or leave the column out with --exclude",
                             rows->table->path, column->name);
        levels->items[levels->count++] = pool_printf(pool, "%s", level->name);
    }
    for (const MetLevel *level = met; level < met + n_met; level++)
        codes[level->code] = level->n_rows > 0 ? codes[level->code] : levels->count;
    return succeeded(pool_status(pool), error);
}

/* If most levels have several rows, a level with a single row may be misspelt. */
static bool note_lone_levels(const MetLevel *met, int n_met, const Column *column, int64_t n_rows,
                             Dataset *dataset, Error *error) {
    ColumnList lone = {0};
    for (const MetLevel *level = met; level < met + n_met; level++)
        if (level->n_rows == 1)
            column_list_add(&lone, level->name);
    if (lone.count == 0 || 2 * lone.count >= column->levels.count ||
        n_rows < 2 * column->levels.count)
        return true;
    return ADD_NOTE(dataset, error, "Check the spelling in '%s': only one row each has %s%s.",
                    column->name, lone.text, lone.count > LISTED_NAMES ? " and others" : "");
}

static bool settle_one(FileRows *rows, int input, const int64_t *n_rows, Dataset *dataset,
                       Pool *scratch, Error *error) {
    const Levels *levels = levels_met(rows, input);
    const int n_met = levels->names.count;
    Column *column = &dataset->inputs[input];
    int *joined = POOL_NEW(scratch, int, n_met), *codes = POOL_NEW(scratch, int, n_met);
    MetLevel *met = POOL_NEW(scratch, MetLevel, n_met);
    TRY(succeeded(pool_status(scratch), error) && levels_join(levels, n_rows, joined, error));
    for (int code = 0; code < n_met; code++)
        met[code] = (MetLevel){levels->names.items[code], code, 0};
    for (int code = 0; code < n_met; code++)
        met[joined[code]].n_rows += n_rows[code];
    TRY(sort_levels(rows, met, n_met, column, codes, &dataset->pool, error));
    TRY(note_lone_levels(met, n_met, column, rows->source.n_rows, dataset, error));
    TRY(notes_add_spellings(dataset, column->name, levels, n_rows, joined, error));
    for (int64_t row = 0; row < rows->held.n_rows; row++) {
        double *cell = &rows->held.values[row * rows->held.width + input];
        *cell = isnan(*cell) ? *cell : codes[joined[(int)*cell]];
    }
    return file_rows_expect(rows, rows->table->selected[input], column, error);
}

bool categories_settle(FileRows *rows, Survey *survey, Dataset *dataset, Error *error) {
    LOCAL_POOL pool = {0};
    int64_t **n_rows = POOL_NEW(&pool, int64_t *, dataset->n_inputs);
    TRY(succeeded(pool_status(&pool), error));
    ColumnList names = {0};
    for (int d = 0; d < dataset->n_inputs; d++) {
        if (dataset->inputs[d].kind != COLUMN_CATEGORY)
            continue;
        const Levels *levels = levels_met(rows, d);
        if (levels->overflowed)
            return refuse_count(rows, &dataset->inputs[d], error);
        n_rows[d] = POOL_NEW(&pool, int64_t, levels->names.count);
        TRY(succeeded(pool_status(&pool), error));
        column_list_add(&names, dataset->inputs[d].name);
    }
    if (names.count == 0)
        return true;
    TRY(notes_add_list(dataset, "Took", &names,
                       names.count == 1 ? "as a category" : "as categories", error));
    TRY(count_rows(rows, &survey->block, n_rows, error));
    for (int d = 0; d < dataset->n_inputs; d++)
        TRY(!n_rows[d] || settle_one(rows, d, n_rows[d], dataset, &pool, error));
    LeftOut left_out;
    return file_rows_sift(rows, survey, &left_out, error);
}
