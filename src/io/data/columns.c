#include "io/data/columns.h"

#include <string.h>
#include <strings.h>

#include "io/data/group_column.h"
#include "io/data/notes.h"
#include "io/data/useless.h"

typedef enum { ROLE_NONE, ROLE_INPUT, ROLE_TARGET, ROLE_WEIGHTS, ROLE_EXCLUDED } Role;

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

/* A column, or all those of an HDF5 dataset. */
static bool require_span(const ColumnChoice *choice, const char *key, const char *name, Span *span,
                         Error *error) {
    *span = table_find_dataset(choice->table, name);
    int column = 0;
    TRY(span->count > 0 || require(choice->config, key, choice->table, name, &column, error));
    *span = span->count > 0 ? *span : (Span){column, 1};
    return true;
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

static bool take_one(ColumnChoice *choice, const char *key, const char *name, Role role,
                     int *column, Error *error) {
    return !name || (require(choice->config, key, choice->table, name, column, error) &&
                     assign(choice, key, *column, role, error));
}

static bool take_named_inputs(ColumnChoice *choice, Error *error) {
    const Names names = choice->config->data.inputs;
    for (int i = 0; i < names.count; i++) {
        Span span;
        TRY(require_span(choice, "data.inputs", names.items[i], &span, error));
        for (int64_t column = span.first; column < span.first + span.count; column++)
            TRY(assign(choice, "data.inputs", (int)column, ROLE_INPUT, error));
    }
    return true;
}

static bool exclude_columns(ColumnChoice *choice, Error *error) {
    const Names names = choice->config->data.exclude;
    for (int i = 0; i < names.count; i++) {
        Span span;
        TRY(require_span(choice, "data.exclude", names.items[i], &span, error));
        for (Role *role = choice->roles + span.first;
             role < choice->roles + span.first + span.count; role++)
            *role = *role == ROLE_NONE ? ROLE_EXCLUDED : *role;
    }
    return true;
}

/* Each of several targets excludes the others, so an excluded target means that two names lead to
 * one column. The target's own name is allowed in data.exclude, so that one list can serve every
 * target. */
static bool check_target_is_kept(const ColumnChoice *choice, int target, Error *error) {
    const DataConfig *data = &choice->config->data;
    for (int i = 0, column = 0; i < data->exclude.count; i++) {
        TRY(table_find(choice->table, data->exclude.items[i], &column, error));
        if (column == target && strcmp(data->exclude.items[i], data->target) != 0)
            return BAD_INPUT(
                error, "%s: '%s' names the target '%s' again, as another target or in exclude",
                choice->table->path, data->exclude.items[i], data->target);
    }
    return true;
}

static size_t group_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 - path : 0;
}

/* In HDF5, the other columns are the datasets beside the target that have its length. One that
 * cannot be opened might have that length, so it is taken here and refused when it is selected. */
static bool take_other_columns(ColumnChoice *choice, int target_column, Dataset *dataset,
                               Error *error) {
    const TableColumn *target = &choice->table->columns[target_column];
    const size_t group = target->dataset ? group_length(target->dataset) : 0;
    ColumnList other_length = {0}, unsupported = {0};
    TRY(exclude_columns(choice, error));
    for (int i = 0; i < choice->table->n_columns; i++) {
        const TableColumn *column = &choice->table->columns[i];
        const bool elsewhere =
            target->dataset && (group_length(column->dataset) != group ||
                                strncmp(column->dataset, target->dataset, group) != 0);
        if (choice->roles[i] != ROLE_NONE || elsewhere || column->is_auxiliary)
            continue;
        if (column->obstacle == OBSTACLE_UNSUPPORTED)
            column_list_add(&unsupported, column->name);
        else if (column->n_rows == target->n_rows || column->obstacle == OBSTACLE_UNOPENED)
            TRY(assign(choice, "data.inputs", i, ROLE_INPUT, error));
        else
            column_list_add(&other_length, column->name);
    }
    choice->table->n_optional = choice->n_inputs;
    return notes_add_list(dataset, "Left out", &other_length, "of another length than the target",
                          error) &&
           notes_add_list(dataset, "Left out", &unsupported, "of a type or shape that is not read",
                          error);
}

static bool make_category(ColumnChoice *choice, const char *key, const char *name, Span *span,
                          Error *error) {
    TRY(require_span(choice, key, name, span, error));
    for (int column = (int)span->first; column < span->first + span->count; column++) {
        const Role role = choice->roles[column];
        if (role == ROLE_TARGET || role == ROLE_WEIGHTS)
            return BAD_INPUT(error, "%s: '%s' is the %s, so it cannot be a category",
                             config_where(choice->config, key), name,
                             role == ROLE_TARGET ? "target" : "weights");
        TRY(table_expect(choice->table, column, COLUMN_CATEGORY, (Names){0}, error));
    }
    return true;
}

/* Leaves *group alone unless the config names one. */
static bool choose_kinds(ColumnChoice *choice, int *group, Error *error) {
    const DataConfig *data = &choice->config->data;
    Span span;
    for (int d = 0; d < choice->n_inputs; d++)
        table_guess(choice->table, choice->columns[d]);
    for (int i = 0; i < data->categories.count; i++)
        TRY(make_category(choice, "data.categories", data->categories.items[i], &span, error));
    return !data->group_by ||
           (require(choice->config, "data.group_by", choice->table, data->group_by, group, error) &&
            make_category(choice, "data.group_by", data->group_by, &span, error));
}

static bool is_listed_category(const Config *config, const Table *table, int column) {
    const Names names = config->data.categories;
    Error ignored; /* choose_kinds has looked them up */
    for (int i = 0, found = -1; i < names.count; i++) {
        const Span span = table_find_dataset(table, names.items[i]);
        if ((column >= span.first && column < span.first + span.count) ||
            (table_find(table, names.items[i], &found, &ignored) && found == column))
            return true;
    }
    return false;
}

bool columns_select(const Config *config, FileRows *rows, Dataset *dataset, RawGroups *groups,
                    Error *error) {
    const DataConfig *data = &config->data;
    Table *table = rows->table;
    ColumnChoice choice = {config, table, POOL_NEW(&table->pool, Role, table->n_columns),
                           POOL_NEW(&table->pool, int, table->n_columns + 1), 0};
    TRY(succeeded(pool_status(&table->pool), error));
    int target = 0, weights = -1, group = -1;
    table->takes_numbers = true;
    TRY(table_choose_header(table, data->target, error));
    TRY(take_one(&choice, "data.target", data->target, ROLE_TARGET, &target, error));
    TRY(check_target_is_kept(&choice, target, error));
    TRY(take_one(&choice, "data.weights", data->weights, ROLE_WEIGHTS, &weights, error));
    TRY(take_one(&choice, "data.sigma", data->sigma, ROLE_WEIGHTS, &weights, error));
    TRY(data->inputs.count > 0 ? take_named_inputs(&choice, error)
                               : take_other_columns(&choice, target, dataset, error));
    if (choice.n_inputs > TABLE_MAX_COLUMNS)
        return BAD_INPUT(error, "%s: more than the limit of %d inputs", table->path,
                         TABLE_MAX_COLUMNS);
    TRY(choose_kinds(&choice, &group, error));
    const bool group_is_input = group >= 0 && choice.roles[group] == ROLE_INPUT;
    if (group >= 0 && !group_is_input)
        choice.columns[choice.n_inputs++] = group;
    choice.columns[choice.n_inputs] = target;
    choice.columns[choice.n_inputs + 1] = weights;
    rows->has_sigma = data->sigma != NULL;
    TRY(file_rows_select(rows, choice.columns, choice.n_inputs, weights >= 0, error));
    TRY(group < 0 || group_column_read(rows, group, group_is_input, groups, dataset, error));
    if (group_is_input && !is_listed_category(config, table, group))
        TRY(group_column_restore_numbers(rows, group, error));
    return data->inputs.count > 0 || useless_drop_raw(rows, dataset, error);
}

static bool is_named_as_error(const char *name, const char *target) {
    static const char *const words[] = {"sigma",  "sd",  "se",    "sem", "std",        "stdev",
                                        "stderr", "err", "error", "unc", "uncertainty"};
    const size_t length = strlen(target);
    if (strncasecmp(name, target, length) == 0 && name[length])
        name += length + strspn(name + length, "_.- ");
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        const char *rest = name + strnlen(name, strlen(words[i]));
        if (strncasecmp(name, words[i], strlen(words[i])) == 0 &&
            (!*rest || strcasecmp(rest + strspn(rest, "_.- "), target) == 0))
            return true;
    }
    return false;
}

static bool ask_about_sigma(const FileRows *rows, const Column *columns, Dataset *dataset,
                            Error *error) {
    for (int k = 0; !rows->has_sigma && k < rows->table->n_selected; k++) {
        const char *name = columns[k].name;
        if (k == dataset->n_inputs || columns[k].kind != COLUMN_NUMBER ||
            !is_named_as_error(name, dataset->target.name))
            continue;
        const char *word = text_for_shell(name, &dataset->pool);
        TRY(succeeded(pool_status(&dataset->pool), error));
        return ADD_NOTE(dataset, error,
                        "'%s' is used as %s. If it holds the standard errors of "
                        "'%s', was --sigma %s meant?",
                        name, k < dataset->n_inputs ? "an input" : "the weights",
                        dataset->target.name, word);
    }
    return true;
}

bool columns_name(const FileRows *rows, Dataset *dataset, Error *error) {
    const Table *table = rows->table;
    Column *columns = POOL_NEW(&dataset->pool, Column, table->n_selected);
    TRY(succeeded(pool_status(&dataset->pool), error));
    ColumnList stamped = {0};
    for (int k = 0; k < table->n_selected; k++) {
        const TableColumn *own = table_selected(table, k);
        int column = 0;
        TRY(table_find(table, own->name, &column, error));
        columns[k] =
            (Column){.name = pool_printf(&dataset->pool, "%s", own->name), .kind = own->kind};
        if (own->has_stamps && own->kind == COLUMN_DATE)
            column_list_add(&stamped, own->name);
    }
    dataset->n_inputs = rows->source.n_inputs;
    dataset->inputs = columns;
    dataset->target = columns[dataset->n_inputs];
    dataset->weighted = rows->weighted;
    return succeeded(pool_status(&dataset->pool), error) &&
           notes_add_list(dataset, "Took", &stamped,
                          "of numbers such as 20241231 or 01.2024 as dates", error) &&
           ask_about_sigma(rows, columns, dataset, error);
}

bool columns_select_test(const Config *config, Dataset *dataset, FileRows *rows, RawGroups *groups,
                         Error *error) {
    Table *table = rows->table;
    const Column *hidden = dataset_hidden_input(dataset);
    int *columns = POOL_NEW(&table->pool, int, dataset->n_inputs + 2), count = 0, group = -1;
    TRY(succeeded(pool_status(&table->pool), error));
    TRY(table_choose_header(table, dataset->target.name, error));
    TRY(!hidden || table_find(table, hidden->name, &group, error));
    for (int k = 0; k <= dataset->n_inputs; k++) {
        const Column *known = k < dataset->n_inputs ? &dataset->inputs[k] : &dataset->target;
        if (known == hidden && group < 0)
            continue;
        TRY(require(config, "data.test", table, known->name, &columns[count], error));
        TRY(file_rows_expect(rows, columns[count++], known, error));
    }
    rows->has_sigma = config->data.sigma != NULL;
    const char *weights = rows->has_sigma ? config->data.sigma : config->data.weights;
    columns[count] = -1;
    TRY(!weights || table_find(table, weights, &columns[count], error));
    return file_rows_select(rows, columns, count - 1, columns[count] >= 0, error) &&
           (group < 0 || group_column_read(rows, group, false, groups, dataset, error));
}
