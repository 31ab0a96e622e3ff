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
    return rows->table->columns[rows->table->selected[input]].levels;
}

static bool refuse_count(const FileRows *rows, const Column *column, Error *error) {
    return BAD_INPUT(error,
                     "%s: column '%s' has more than the limit of %d levels; leave it out of the "
                     "inputs, or resample by it with --group-by",
                     rows->table->path, column->name, MAX_CATEGORY_LEVELS);
}

static bool count_rows(FileRows *rows, RowBlock *block, MetLevel **met, Error *error) {
    RowSource *source = &rows->source;
    for (int64_t first = 0; first < source->n_rows; first += block->capacity) {
        const Span span = {first, MIN(block->capacity, source->n_rows - first)};
        TRY(source->read(source, span, block, error));
        for (int d = 0; d < source->n_inputs; d++)
            for (int64_t i = 0; met[d] && i < span.count; i++)
                met[d][(int)block->x[d * block->capacity + i]].n_rows++;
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

static bool settle_one(FileRows *rows, int input, MetLevel *met, Dataset *dataset, Pool *scratch,
                       Error *error) {
    const Levels *levels = levels_met(rows, input);
    Column *column = &dataset->inputs[input];
    int *codes = POOL_NEW(scratch, int, levels->names.count);
    TRY(succeeded(pool_status(scratch), error));
    TRY(sort_levels(rows, met, levels->names.count, column, codes, &dataset->pool, error));
    TRY(note_lone_levels(met, levels->names.count, column, rows->source.n_rows, dataset, error));
    if (levels->variant && text_is_utf8(levels->variant))
        TRY(ADD_NOTE(
            dataset, error,
            "In '%s', texts that differ only in letter case, as '%s' and '%s', are one level.",
            column->name, text_excerpt(levels->names.items[levels->variant_of]).text,
            text_excerpt(levels->variant).text));
    for (int64_t row = 0; row < rows->held.n_rows; row++) {
        double *cell = &rows->held.values[row * rows->held.width + input];
        *cell = isnan(*cell) ? *cell : codes[(int)*cell];
    }
    return file_rows_expect(rows, rows->table->selected[input], column, error);
}

bool categories_settle(FileRows *rows, Survey *survey, Dataset *dataset, Error *error) {
    LOCAL_POOL pool = {0};
    MetLevel **met = POOL_NEW(&pool, MetLevel *, dataset->n_inputs);
    TRY(succeeded(pool_status(&pool), error));
    ColumnList names = {0};
    for (int d = 0; d < dataset->n_inputs; d++) {
        if (dataset->inputs[d].kind != COLUMN_CATEGORY)
            continue;
        const Levels *levels = levels_met(rows, d);
        if (levels->overflowed)
            return refuse_count(rows, &dataset->inputs[d], error);
        met[d] = POOL_NEW(&pool, MetLevel, levels->names.count);
        TRY(succeeded(pool_status(&pool), error));
        for (int code = 0; code < levels->names.count; code++)
            met[d][code] = (MetLevel){levels->names.items[code], code, 0};
        column_list_add(&names, dataset->inputs[d].name);
    }
    if (names.count == 0)
        return true;
    TRY(notes_add_list(dataset, "Took", &names,
                       names.count == 1 ? "as a category" : "as categories", error));
    TRY(count_rows(rows, &survey->block, met, error));
    for (int d = 0; d < dataset->n_inputs; d++)
        TRY(!met[d] || settle_one(rows, d, met[d], dataset, &pool, error));
    LeftOut left_out;
    return file_rows_sift(rows, survey, &left_out, error);
}
