#include "io/data/useless.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "io/data/notes.h"
#include "io/table/text/values.h"
#include "prepare/join_counters.h"

enum { JUDGED_NUMBERS = 4096 }; /* the first values of a column show whether it numbers the rows */

typedef enum {
    USEFUL,
    TEXT,
    LABELS,
    MANY_LEVELS,
    EMPTY,
    CONSTANT,
    ROW_NUMBERS,
    SPARSE,
    JOIN_COUNTER,
    VERDICT_COUNT
} ColumnVerdict;

static const char *const reasons[] = {
    [TEXT] = "of text mixed with numbers",
    [LABELS] = "of text that is mostly distinct",
    [MANY_LEVELS] = "with more than 1000 levels",
    [EMPTY] = "with no values",
    [CONSTANT] = "with a constant value",
    [ROW_NUMBERS] = "of row numbers",
    [SPARSE] = "missing in most rows",
    [JOIN_COUNTER] = "of values that only tell apart rows with the same target and other inputs",
};

/* What the raw values of a column have been so far. */
typedef struct {
    double min, max;
    int64_t count;
    double *firsts; /* [JUDGED_NUMBERS] if its name suggests row numbers */
} RawValues;

static const char *own_name(const TableColumn *column) {
    const char *slash = column->dataset ? strrchr(column->name, '/') : NULL;
    return slash ? slash + 1 : column->name;
}

static bool is_identifier_name(const TableColumn *column) {
    const char *name = own_name(column);
    const size_t length = strlen(name);
    return column->unnamed || strcmp(name, "Unnamed: 0") == 0 ||
           strcasecmp(name, "rownames") == 0 || strcasecmp(name, "row.names") == 0 ||
           (length >= 2 && strcasecmp(name + length - 2, "id") == 0 &&
            (length == 2 || strchr("_.- #%", name[length - 3]) ||
             (name[length - 2] == 'I' && name[length - 3] >= 'a')));
}

static bool is_counter_name(const TableColumn *column) {
    static const char *const names[] = {"index", "idx",        "#",   "no",       "no.",
                                        "nr",    "nr.",        "row", "obs",      "observation",
                                        "rowid", "row_number", "sno", "row_index"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        found |= strcasecmp(own_name(column), names[i]) == 0;
    return found;
}

/* Row numbers are distinct whole numbers. A name such as "index" could also be that of a
 * measurement, so then they must span less than twice the number of rows. An unnamed first column
 * holds R's or pandas' row labels even if they repeat. */
static bool is_row_numbers(const FileRows *rows, int input, const RawValues *raw) {
    const TableColumn *column = table_selected(rows->table, input);
    const int64_t count = MIN(raw->count, JUDGED_NUMBERS);
    const bool may_repeat = column->unnamed && rows->table->selected[input] == 0;
    if (!raw->firsts || raw->min < 0)
        return false;
    sort_doubles(raw->firsts, count);
    for (int64_t i = 0; i < count; i++)
        if (raw->firsts[i] != floor(raw->firsts[i]) ||
            (i > 0 && raw->firsts[i] == raw->firsts[i - 1] && !may_repeat))
            return false;
    return is_identifier_name(column) || raw->max - raw->min < 2 * (double)rows->n_raw;
}

static bool is_undecided(const TableColumn *column, const RawValues *raw) {
    if (column->kind == COLUMN_CATEGORY && !(column->levels && column->levels->overflowed))
        return true;
    return raw->count == 0 || is_constant_range(raw->min, raw->max) ||
           (raw->firsts && raw->count < JUDGED_NUMBERS);
}

static void add_values(RawValues *raw, const double *x, int64_t n_rows) {
    for (int64_t i = 0; i < n_rows; i++) {
        if (isnan(x[i]))
            continue;
        raw->min = MIN(raw->min, x[i]);
        raw->max = MAX(raw->max, x[i]);
        if (raw->firsts && raw->count < JUDGED_NUMBERS)
            raw->firsts[raw->count] = x[i];
        raw->count++;
    }
}

/* Stops as soon as every input can be judged. */
static bool read_raw_values(FileRows *rows, RawValues *raws, Pool *pool, Error *error) {
    const int n_inputs = rows->source.n_inputs;
    for (int d = 0; d < n_inputs; d++) {
        const TableColumn *column = table_selected(rows->table, d);
        raws[d] = (RawValues){.min = INFINITY, .max = -INFINITY};
        if (column->kind == COLUMN_NUMBER &&
            (is_identifier_name(column) || is_counter_name(column)))
            raws[d].firsts = POOL_NEW(pool, double, MIN(rows->n_raw, JUDGED_NUMBERS));
    }
    TRY(succeeded(pool_status(pool), error));
    bool undecided = true;
    for (int64_t index = 0; undecided && index < rows->n_slabs; index++) {
        int64_t n_rows = 0;
        TRY(file_rows_read_raw(rows, index, &n_rows, error));
        undecided = false;
        for (int d = 0; d < n_inputs; d++) {
            if (is_undecided(table_selected(rows->table, d), &raws[d]))
                add_values(&raws[d], rows->slab.x + d * rows->slab.capacity, n_rows);
            undecided |= is_undecided(table_selected(rows->table, d), &raws[d]);
        }
    }
    return true;
}

/* A column such as "<0.5", "<0.5", "0.7", "1.2" measures something, and is no category. */
static bool is_mostly_numbers(Names levels) {
    int count = 0;
    for (int i = 0; i < levels.count; i++)
        count += cell_read(levels.items[i]).mark != 0;
    return count > 1 && 2 * count >= levels.count;
}

static ColumnVerdict judge_category(const TableColumn *column, const RawValues *raw) {
    const Names levels = column->levels->names;
    if (column->guessed && 2 * (int64_t)column->levels->n_families > raw->count)
        return LABELS;
    if (column->levels->overflowed || levels.count > MAX_CATEGORY_LEVELS)
        return MANY_LEVELS;
    return column->guessed && !column->is_declared && is_mostly_numbers(levels) ? TEXT : USEFUL;
}

static ColumnVerdict judge(const FileRows *rows, int input, const RawValues *raw) {
    const TableColumn *column = table_selected(rows->table, input);
    if (rows->table->text && text_is_words(rows->table, input))
        return TEXT;
    if (raw->count == 0)
        return EMPTY;
    if (is_constant_range(raw->min, raw->max))
        return CONSTANT;
    if (column->kind == COLUMN_CATEGORY)
        return judge_category(column, raw);
    return is_row_numbers(rows, input, raw) ? ROW_NUMBERS : USEFUL;
}

static ColumnVerdict *new_verdicts(FileRows *rows, Error *error) {
    ColumnVerdict *verdicts = POOL_NEW(&rows->table->pool, ColumnVerdict, rows->table->n_selected);
    return succeeded(pool_status(&rows->table->pool), error) ? verdicts : NULL;
}

static bool drop_inputs(FileRows *rows, const ColumnVerdict *verdicts, Dataset *dataset,
                        bool *dropped, Error *error) {
    Table *table = rows->table;
    bool *keep = POOL_NEW(&table->pool, bool, table->n_selected);
    TRY(succeeded(pool_status(&table->pool), error));
    ColumnList lists[VERDICT_COUNT] = {0};
    *dropped = false;
    for (int k = 0; k < table->n_selected; k++) {
        const TableColumn *column = table_selected(rows->table, k);
        keep[k] = verdicts[k] == USEFUL;
        *dropped |= !keep[k];
        const bool is_trailing_separator =
            verdicts[k] == EMPTY && table->text && (column->unnamed || table->header_line == 0);
        if (!keep[k] && !is_trailing_separator)
            column_list_add(&lists[verdicts[k]], column->name);
    }
    for (ColumnVerdict verdict = TEXT; verdict < VERDICT_COUNT; verdict++)
        TRY(notes_add_list(dataset, "Left out", &lists[verdict], reasons[verdict], error));
    return !*dropped || file_rows_keep_columns(rows, keep, error);
}

bool useless_drop_raw(FileRows *rows, Dataset *dataset, Error *error) {
    ColumnVerdict *verdicts = new_verdicts(rows, error);
    TRY(verdicts);
    LOCAL_POOL pool = {0};
    RawValues *raws = POOL_NEW(&pool, RawValues, rows->source.n_inputs);
    TRY(succeeded(pool_status(&pool), error) && read_raw_values(rows, raws, &pool, error));
    for (int d = 0; d < rows->source.n_inputs; d++)
        verdicts[d] = judge(rows, d, &raws[d]);
    bool dropped = false;
    return drop_inputs(rows, verdicts, dataset, &dropped, error);
}

bool useless_drop_sparse(FileRows *rows, const LeftOut *left_out, Dataset *dataset, bool *dropped,
                         Error *error) {
    ColumnVerdict *verdicts = new_verdicts(rows, error);
    TRY(verdicts);
    bool any_left = false;
    for (int d = 0; d < rows->source.n_inputs; d++) {
        verdicts[d] =
            2 * left_out->lone_gaps[d] > rows->source.n_rows + left_out->n_lone ? SPARSE : USEFUL;
        any_left |= verdicts[d] == USEFUL;
    }
    *dropped = false;
    return !any_left || drop_inputs(rows, verdicts, dataset, dropped, error);
}

bool useless_drop_constant(FileRows *rows, const Survey *survey, Dataset *dataset, bool *dropped,
                           Error *error) {
    ColumnVerdict *verdicts = new_verdicts(rows, error);
    TRY(verdicts);
    for (int d = 0; d < survey->n_inputs; d++)
        verdicts[d] =
            is_constant_range(survey->columns[d].min, survey->columns[d].max) ? CONSTANT : USEFUL;
    return drop_inputs(rows, verdicts, dataset, dropped, error);
}

bool useless_drop_join_counters(FileRows *rows, LoadedRows *loaded, Dataset *dataset, bool *dropped,
                                Error *error) {
    bool *is_counter = POOL_NEW(&rows->table->pool, bool, rows->source.n_inputs);
    ColumnVerdict *verdicts = new_verdicts(rows, error);
    TRY(verdicts && join_counters_find(loaded, is_counter, error));
    for (int d = 0; d < rows->source.n_inputs; d++)
        verdicts[d] = is_counter[d] ? JOIN_COUNTER : USEFUL;
    return drop_inputs(rows, verdicts, dataset, dropped, error);
}
