#include "io/data/columns.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "io/data/notes.h"

typedef enum { ROLE_NONE, ROLE_INPUT, ROLE_TARGET, ROLE_WEIGHTS } Role;

typedef struct {
    const Config *config;
    Table *table;
    Role *roles;  /* [the table's columns] */
    int *columns; /* the inputs; then the target and any weights */
    int n_inputs;
} ColumnChoice;

/* Says which key of the config asked for it. */
static bool require(const Config *config, const char *key, const Table *table, const char *name,
                    int *column, Error *error) {
    Error cause;
    return table_require(table, name, column, &cause) ||
           BAD_INPUT(error, "%s: %s", config_where(config, key), cause.message);
}

static bool assign(ColumnChoice *choice, const char *key, int column, Role role, Error *error) {
    static const char *const nouns[] = {"", "an input", "the target", "the weights"};
    const char *where = config_where(choice->config, key);
    const char *name = table_column_name(choice->table, column);
    if (choice->roles[column] == role)
        return BAD_INPUT(error, "%s: the input '%s' is named twice", where, name);
    if (choice->roles[column] != ROLE_NONE)
        return BAD_INPUT(error, "%s: '%s' is %s, so it cannot also be %s", where, name,
                         nouns[choice->roles[column]], nouns[role]);
    choice->roles[column] = role;
    if (role == ROLE_INPUT)
        choice->columns[choice->n_inputs++] = column;
    return true;
}

static bool take_named_inputs(ColumnChoice *choice, Error *error) {
    const Names names = choice->config->data.inputs;
    for (int i = 0; i < names.count; i++) {
        Span span = table_find_dataset(choice->table, names.items[i]);
        if (span.count == 0) {
            int column = 0;
            TRY(require(choice->config, "data.inputs", choice->table, names.items[i], &column,
                        error));
            span = (Span){column, 1};
        }
        for (int64_t column = span.first; column < span.first + span.count; column++)
            TRY(assign(choice, "data.inputs", (int)column, ROLE_INPUT, error));
    }
    return true;
}

static size_t group_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 - path : 0;
}

/* In HDF5, those are the datasets beside the target and as long as it. */
static bool take_other_columns(ColumnChoice *choice, int target_column, Dataset *dataset,
                               Error *error) {
    const TableColumn *target = &choice->table->columns[target_column];
    ColumnList other_length = {0};
    for (int i = 0; i < choice->table->n_columns; i++) {
        const TableColumn *column = &choice->table->columns[i];
        const size_t group = target->dataset ? group_length(target->dataset) : 0;
        const bool elsewhere =
            target->dataset && (group_length(column->dataset) != group ||
                                strncmp(column->dataset, target->dataset, group) != 0);
        if (choice->roles[i] != ROLE_NONE || elsewhere)
            continue;
        if (column->n_rows == target->n_rows)
            choice->columns[choice->n_inputs++] = i;
        else
            column_list_add(&other_length, column->name);
    }
    choice->table->n_optional = choice->n_inputs;
    return notes_add_columns(dataset, &other_length, "of another length than the target", error);
}

static bool is_index_name(const TableColumn *column) {
    static const char *const names[] = {
        "index",     "idx",        "id",  "#",           "no",       "no.",   "nr",
        "nr.",       "row",        "obs", "observation", "row_id",   "rowid", "rownames",
        "row.names", "row_number", "sno", "Unnamed: 0",  "row_index"};
    const char *name = column->name + (column->dataset ? group_length(column->name) : 0);
    bool found = column->unnamed;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        found |= strcasecmp(name, names[i]) == 0;
    return found;
}

/* What the raw values of a column have been so far. */
typedef struct {
    double min, max;
    /* While it may be row numbers, a bit for each residue modulo 2N. Row numbers are distinct
     * integers that span less than 2N, which allows for sorted and deleted rows. */
    uint8_t *residues;
} RawValues;

static bool is_undecided(const RawValues *profile) {
    return profile->residues || !(profile->min < profile->max);
}

static void profile_add(RawValues *profile, double value, int64_t modulus) {
    profile->min = fmin(profile->min, value);
    profile->max = fmax(profile->max, value);
    if (!profile->residues || isnan(value))
        return;
    const bool counts = value >= 0 && value < 0x1p53 && value == floor(value) &&
                        profile->max - profile->min < (double)modulus;
    const int64_t bit = counts ? (int64_t)value % modulus : 0;
    if (counts && !(profile->residues[bit / 8] >> bit % 8 & 1))
        profile->residues[bit / 8] |= 1 << bit % 8;
    else
        profile->residues = NULL;
}

/* Stops as soon as every input has varied, unless one could be row numbers. */
static bool profile_inputs(FileRows *rows, RawValues *profiles, Pool *pool, Error *error) {
    const int n_inputs = rows->source.n_inputs;
    for (int d = 0; d < n_inputs; d++) {
        profiles[d] = (RawValues){NAN, NAN, NULL};
        if (is_index_name(&rows->table->columns[rows->table->selected[d]]))
            profiles[d].residues = POOL_NEW(pool, uint8_t, rows->n_raw / 4 + 1);
    }
    TRY(succeeded(pool_status(pool), error));
    bool undecided = true;
    for (int64_t index = 0; undecided && index < rows->n_slabs; index++) {
        int64_t n_rows = 0;
        TRY(file_rows_read_raw(rows, index, &n_rows, error));
        undecided = false;
        for (int d = 0; d < n_inputs; d++) {
            const double *x = rows->slab.x + d * rows->slab.capacity;
            for (int64_t i = 0; i < n_rows && is_undecided(&profiles[d]); i++)
                profile_add(&profiles[d], x[i], 2 * rows->n_raw);
            undecided |= is_undecided(&profiles[d]);
        }
    }
    return true;
}

typedef enum { USEFUL, TEXT, EMPTY, CONSTANT, ROW_NUMBERS, VERDICT_COUNT } ColumnVerdict;

static bool drop_inputs(FileRows *rows, const ColumnVerdict *verdicts, Dataset *dataset,
                        bool *dropped, Error *error) {
    static const char *const reasons[] = {"", "of text", "with no values", "with a constant value",
                                          "of row numbers"};
    Table *table = rows->table;
    bool *keep = POOL_NEW(&table->pool, bool, table->n_selected);
    TRY(succeeded(pool_status(&table->pool), error));
    ColumnList lists[VERDICT_COUNT] = {0};
    *dropped = false;
    for (int k = 0; k < table->n_selected; k++) {
        const ColumnVerdict verdict = k < rows->source.n_inputs ? verdicts[k] : USEFUL;
        const TableColumn *column = &table->columns[table->selected[k]];
        keep[k] = verdict == USEFUL;
        *dropped |= !keep[k];
        const bool is_trailing_separator =
            verdict == EMPTY && table->text && (column->unnamed || table->header_line == 0);
        if (!keep[k] && !is_trailing_separator)
            column_list_add(&lists[verdict], column->name);
    }
    for (ColumnVerdict verdict = TEXT; verdict < VERDICT_COUNT; verdict++)
        TRY(notes_add_columns(dataset, &lists[verdict], reasons[verdict], error));
    return !*dropped || file_rows_keep_columns(rows, keep, error);
}

static bool drop_useless(FileRows *rows, Dataset *dataset, Pool *pool, Error *error) {
    RawValues *profiles = POOL_NEW(pool, RawValues, rows->source.n_inputs);
    ColumnVerdict *verdicts = POOL_NEW(pool, ColumnVerdict, rows->source.n_inputs);
    TRY(succeeded(pool_status(pool), error));
    TRY(profile_inputs(rows, profiles, pool, error));
    for (int d = 0; d < rows->source.n_inputs; d++)
        verdicts[d] = rows->table->text && text_is_words(rows->table, d) ? TEXT
                      : isnan(profiles[d].min)                           ? EMPTY
                      : profiles[d].min == profiles[d].max               ? CONSTANT
                      : profiles[d].residues                             ? ROW_NUMBERS
                                                                         : USEFUL;
    bool dropped = false;
    return drop_inputs(rows, verdicts, dataset, &dropped, error);
}

bool columns_drop_constant(FileRows *rows, const Survey *survey, Dataset *dataset, bool *dropped,
                           Error *error) {
    ColumnVerdict *verdicts = POOL_NEW(&rows->table->pool, ColumnVerdict, survey->n_inputs);
    TRY(succeeded(pool_status(&rows->table->pool), error));
    for (int d = 0; d < survey->n_inputs; d++)
        verdicts[d] = survey->columns[d].min < survey->columns[d].max ? USEFUL : CONSTANT;
    return drop_inputs(rows, verdicts, dataset, dropped, error);
}

bool columns_select(const Config *config, FileRows *rows, Dataset *dataset, Error *error) {
    const DataConfig *data = &config->data;
    Table *table = rows->table;
    Pool *pool = &table->pool;
    ColumnChoice choice = {config, table, POOL_NEW(pool, Role, table->n_columns),
                           POOL_NEW(pool, int, table->n_columns + 1), 0};
    TRY(succeeded(pool_status(pool), error));
    int target = 0, weights = 0;
    table_prefer_aliases(table, data->target);
    TRY(require(config, "data.target", table, data->target, &target, error));
    TRY(assign(&choice, "data.target", target, ROLE_TARGET, error));
    if (data->weights) {
        TRY(require(config, "data.weights", table, data->weights, &weights, error));
        TRY(assign(&choice, "data.weights", weights, ROLE_WEIGHTS, error));
    }
    TRY(data->inputs.count > 0 ? take_named_inputs(&choice, error)
                               : take_other_columns(&choice, target, dataset, error));
    if (choice.n_inputs > TABLE_MAX_COLUMNS)
        return BAD_INPUT(error, "%s: more than the limit of %d inputs", table->path,
                         TABLE_MAX_COLUMNS);
    choice.columns[choice.n_inputs] = target;
    choice.columns[choice.n_inputs + 1] = weights;
    TRY(file_rows_select(rows, choice.columns, choice.n_inputs, data->weights != NULL, error));
    Pool scratch = {0};
    const bool ok = data->inputs.count > 0 || drop_useless(rows, dataset, &scratch, error);
    pool_release(&scratch);
    return ok;
}

bool columns_name(const FileRows *rows, Dataset *dataset, Error *error) {
    const Table *table = rows->table;
    Column *columns = POOL_NEW(&dataset->pool, Column, table->n_selected);
    TRY(succeeded(pool_status(&dataset->pool), error));
    for (int k = 0; k < table->n_selected; k++) {
        const char *name = table_column_name(table, table->selected[k]);
        int column = 0;
        TRY(table_find(table, name, &column, error));
        columns[k].name = pool_printf(&dataset->pool, "%s", name);
    }
    dataset->n_inputs = rows->source.n_inputs;
    dataset->inputs = columns;
    dataset->target = columns[dataset->n_inputs];
    dataset->weighted = rows->weighted;
    return succeeded(pool_status(&dataset->pool), error);
}

bool columns_select_test(const Config *config, const Dataset *dataset, FileRows *rows,
                         Error *error) {
    Table *table = rows->table;
    const int n_inputs = dataset->n_inputs;
    int *columns = POOL_NEW(&table->pool, int, n_inputs + 2);
    TRY(succeeded(pool_status(&table->pool), error));
    for (int k = 0; k <= n_inputs; k++) {
        const char *name = k < n_inputs ? dataset->inputs[k].name : dataset->target.name;
        TRY(require(config, "data.test", table, name, &columns[k], error));
    }
    columns[n_inputs + 1] = -1;
    if (config->data.weights)
        TRY(table_find(table, config->data.weights, &columns[n_inputs + 1], error));
    return file_rows_select(rows, columns, n_inputs, columns[n_inputs + 1] >= 0, error);
}
