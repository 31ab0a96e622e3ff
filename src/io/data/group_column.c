#include "io/data/group_column.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "io/data/notes.h"
#include "io/table/text/cell.h"
#include "prepare/groups.h"

/* ---- Reading ---- */

static int place_of(const Table *table, int column) {
    int place = 0;
    while (table->selected[place] != column)
        place++;
    return place;
}

static bool read_levels(FileRows *rows, int place, RawGroups *groups, Error *error) {
    if (rows->n_raw > INT32_MAX)
        return BAD_INPUT(error, "%s: group_by takes at most %d rows", rows->table->path, INT32_MAX);
    TRY(file_rows_check_memory(rows, rows->table->path, held_bytes(&rows->held) + 16 * rows->n_raw,
                               error));
    groups->lines = POOL_NEW(&groups->pool, int64_t, rows->n_raw);
    groups->levels = POOL_NEW(&groups->pool, int32_t, rows->n_raw);
    TRY(succeeded(pool_status(&groups->pool), error));
    for (int64_t index = 0; index < rows->n_slabs; index++) {
        int64_t n_rows = 0;
        TRY(file_rows_read_raw(rows, index, &n_rows, error));
        for (int64_t i = 0; i < n_rows; i++, groups->count++) {
            const double code = rows->slab.x[place * rows->slab.capacity + i];
            groups->lines[groups->count] = rows->lines[i];
            groups->levels[groups->count] = isnan(code) ? -1 : (int32_t)code;
            groups->n_levels = MAX(groups->n_levels, groups->levels[groups->count] + 1);
        }
    }
    return true;
}

/* A group that is an input gets its note with the other categories. */
static bool join_spellings(const TableColumn *column, bool is_input, RawGroups *groups,
                           Dataset *dataset, Error *error) {
    const Levels *levels = column->levels;
    if (column->is_known || levels->n_families == levels->names.count)
        return true;
    LOCAL_POOL pool = {0};
    int64_t *n_rows = POOL_NEW(&pool, int64_t, levels->names.count);
    int *joined = POOL_NEW(&pool, int, levels->names.count);
    TRY(succeeded(pool_status(&pool), error));
    for (int64_t row = 0; row < groups->count; row++)
        if (groups->levels[row] >= 0)
            n_rows[groups->levels[row]]++;
    TRY(levels_join(levels, n_rows, joined, error));
    for (int64_t row = 0; row < groups->count; row++)
        groups->levels[row] = groups->levels[row] < 0 ? -1 : joined[groups->levels[row]];
    return is_input || notes_add_spellings(dataset, column->name, levels, n_rows, joined, error);
}

/* The table is closed before they are used. */
static bool copy_names(const TableColumn *column, RawGroups *groups, Error *error) {
    groups->name = pool_printf(&groups->pool, "%s", column->name);
    if (groups->n_levels <= MAX_CATEGORY_LEVELS)
        groups->level_names = POOL_NEW(&groups->pool, const char *, groups->n_levels);
    const Names names = column->levels->names;
    for (int i = 0; groups->level_names && i < MIN(groups->n_levels, names.count); i++)
        groups->level_names[i] = pool_printf(&groups->pool, "%s", names.items[i]);
    return succeeded(pool_status(&groups->pool), error);
}

static bool select_all_but(FileRows *rows, int column, Error *error) {
    Table *table = rows->table;
    bool *keep = POOL_NEW(&table->pool, bool, table->n_selected);
    TRY(succeeded(pool_status(&table->pool), error));
    for (int k = 0; k < table->n_selected; k++)
        keep[k] = table->selected[k] != column;
    return file_rows_keep_columns(rows, keep, error);
}

bool group_column_read(FileRows *rows, int column, bool is_input, RawGroups *groups,
                       Dataset *dataset, Error *error) {
    return read_levels(rows, place_of(rows->table, column), groups, error) &&
           join_spellings(&rows->table->columns[column], is_input, groups, dataset, error) &&
           copy_names(&rows->table->columns[column], groups, error) &&
           (is_input || select_all_but(rows, column, error));
}

bool group_column_restore_numbers(FileRows *rows, int column, Error *error) {
    Table *table = rows->table;
    const Names levels = table->columns[column].levels->names;
    bool are_numbers = table->columns[column].likely == COLUMN_NUMBER, are_whole = true;
    for (int i = 0; are_numbers && i < levels.count; i++) {
        const double value = cell_read(levels.items[i]).value;
        are_numbers = fabs(value) <= MAX_CELL_VALUE;
        are_whole &= value == floor(value);
    }
    if (!are_numbers || are_whole)
        return true;
    const int place = place_of(table, column);
    for (int64_t row = 0; row < rows->held.n_rows; row++) {
        double *cell = &rows->held.values[row * rows->held.width + place];
        *cell = isnan(*cell) ? *cell : cell_read(levels.items[(int)*cell]).value;
    }
    return table_expect(table, column, COLUMN_NUMBER, (Names){0}, error) &&
           select_all_but(rows, -1, error);
}

/* ---- The hidden input ---- */

/* Holds the rows in memory, with codes[row] as their last input. */
static bool append_input(const Config *config, LoadedRows *loaded, const int32_t *codes,
                         Error *error) {
    FileRows *rows = (FileRows *)loaded->source;
    const int n_inputs = rows->source.n_inputs, width = n_inputs + 2 + rows->weighted;
    Error cause;
    if (!loaded->store->reserve(loaded, rows->source.n_rows * width * (int64_t)sizeof(double),
                                &cause))
        return BAD_INPUT(error,
                         "%s: a random intercept for '%s' holds the rows in memory, and they do "
                         "not fit; use a larger node, or set data.random_intercept to false",
                         loaded->path, config->data.group_by);
    LOCAL_POOL pool = {0};
    RowBlock one = row_block_create(&pool, 1, n_inputs + 1);
    TRY(succeeded(pool_status(&pool), error));
    HeldRows held = {.width = width};
    bool ok = true;
    for (int64_t row = 0, line = 0; ok && row < rows->source.n_rows; row++) {
        one.x[n_inputs] = codes[row];
        ok = rows->source.read(&rows->source, (Span){row, 1}, &one, error) &&
             file_rows_line(rows, row, &line, error) &&
             held_append(&held, one.x, 1, &line, 1, error);
    }
    file_rows_adopt(rows, held, n_inputs + 1, rows->weighted);
    return ok && survey_source(&loaded->survey, &rows->source, error);
}

/* Its name comes first, for levels_compare. */
typedef struct {
    const char *name;
    int32_t group;
} NamedGroup;

/* Names the groups, and renumbers them in the order of their names, as any category's levels are.
 */
static bool sort_groups(const LoadedRows *train, int32_t *groups, Names *levels, Pool *pool,
                        Error *error) {
    NamedGroup named[MAX_CATEGORY_LEVELS];
    int32_t codes[MAX_CATEGORY_LEVELS] = {0}, count = 0;
    for (int64_t row = 0, line = 0; count < levels->count; row++) {
        if (groups[row] < count)
            continue;
        TRY(train->store->line_of(train, row, &line, error));
        const int32_t level = groups_level_on(&train->groups, line);
        const char *name = level < 0 ? "" : train->groups.level_names[level];
        name = *name && text_is_utf8(name)
                   ? pool_printf(pool, "%s", name)
                   : pool_printf(pool, "(%s %" PRId64 ")", train->row_word, line);
        named[count] = (NamedGroup){name, count};
        count++;
    }
    levels->items = POOL_NEW(pool, const char *, count);
    TRY(succeeded(pool_status(pool), error));
    qsort(named, count, sizeof *named, levels_compare);
    for (int32_t code = 0; code < count; code++) {
        levels->items[code] = named[code].name;
        codes[named[code].group] = code;
    }
    for (int64_t row = 0; row < train->source->n_rows; row++)
        groups[row] = codes[groups[row]];
    return true;
}

static bool add_hidden_input(Config *config, LoadedRows *train, Dataset *dataset, Error *error) {
    LOCAL_POOL pool = {0};
    int32_t *groups = POOL_NEW(&pool, int32_t, train->source->n_rows);
    int64_t n_groups = 0;
    TRY(succeeded(pool_status(&pool), error) && groups_number(train, groups, &n_groups, error));
    /* With one row in each group, the intercept would only be more noise. */
    config->data.random_intercept = train->groups.level_names && n_groups <= MAX_CATEGORY_LEVELS &&
                                    n_groups < train->source->n_rows;
    if (!config->data.random_intercept)
        return true;
    Column *inputs = POOL_NEW(&dataset->pool, Column, dataset->n_inputs + 1);
    Column group = {pool_printf(&dataset->pool, "%s", train->groups.name), COLUMN_CATEGORY,
                    .levels.count = (int)n_groups, .grouping = GROUP_HIDDEN};
    TRY(sort_groups(train, groups, &group.levels, &dataset->pool, error));
    dataset->inputs = memcpy(inputs, dataset->inputs, dataset->n_inputs * sizeof *inputs);
    dataset->inputs[dataset->n_inputs++] = group;
    return append_input(config, train, groups, error);
}

bool group_column_add_intercept(Config *config, LoadedRows *train, Dataset *dataset, Error *error) {
    if (!config->data.random_intercept)
        return true;
    for (Column *input = dataset->inputs; input < dataset->inputs + dataset->n_inputs; input++)
        if (strcmp(input->name, train->groups.name) == 0) {
            config->data.random_intercept = input->kind == COLUMN_CATEGORY;
            input->grouping = config->data.random_intercept ? GROUP_INPUT : GROUP_NONE;
            return true;
        }
    return add_hidden_input(config, train, dataset, error);
}

bool group_column_add_to_test(const Config *config, LoadedRows *test, const Dataset *dataset,
                              Error *error) {
    const Column *group = dataset_hidden_input(dataset);
    if (!group)
        return true;
    LOCAL_POOL pool = {0};
    int32_t *codes = POOL_NEW(&pool, int32_t, test->source->n_rows);
    TRY(succeeded(pool_status(&pool), error));
    for (int64_t row = 0, line = 0; row < test->source->n_rows; row++) {
        TRY(test->store->line_of(test, row, &line, error));
        const int32_t level = groups_level_on(&test->groups, line);
        codes[row] = level < 0 ? group->levels.count : level;
    }
    return append_input(config, test, codes, error);
}
