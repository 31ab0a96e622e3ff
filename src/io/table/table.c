#include "io/table/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { LISTED_COLUMNS = 20 };

enum { KEY_NAME, KEY_ALIAS, KEY_RIVAL }; /* the last plus the rival's index */

typedef struct NameKey {
    uint64_t hash; /* the same in any letter case */
    const char *text;
    int column;
    int kind;
} NameKey;

static int compare_keys(const void *left, const void *right) {
    const NameKey *a = left, *b = right;
    return a->hash != b->hash ? (a->hash > b->hash ? 1 : -1) : a->column - b->column;
}

static bool index_names(Table *table, Error *error) {
    const int n_kinds = KEY_RIVAL + table->n_rivals;
    table->index = POOL_NEW(&table->pool, NameKey, (int64_t)n_kinds * table->n_columns);
    table->n_keys = 0;
    TRY(succeeded(pool_status(&table->pool), error));
    for (int i = 0; i < table->n_columns; i++)
        for (int kind = KEY_NAME; kind < n_kinds; kind++) {
            const char *text = kind == KEY_NAME    ? table->columns[i].name
                               : kind == KEY_ALIAS ? table->columns[i].alias
                                                   : table->rivals[kind - KEY_RIVAL].names[i];
            if (text)
                table->index[table->n_keys++] =
                    (NameKey){text_folded_hash(text, table->locale), text, i, kind};
        }
    qsort(table->index, table->n_keys, sizeof(NameKey), compare_keys);
    return true;
}

static bool open_format(Table *table, const LineRange *lines, Error *error) {
    const bool is_hdf5 = table_is_hdf5(table->path);
    if (is_hdf5 && lines && lines->first > 0)
        return BAD_INPUT(error, "%s is HDF5, which has no lines to choose", table->path);
    TRY(is_hdf5 ? hdf5_open(table, error) : text_open(table, lines, error));
    for (int i = 0; i < table->n_columns; i++)
        table->columns[i].missing_limit = -INFINITY;
    return true;
}

bool table_open(const char *path, const LineRange *lines, Table **opened, Error *error) {
    Table *table = calloc(1, sizeof *table);
    *opened = NULL;
    if (!table)
        return succeeded(MARLIK_NO_MEMORY, error);
    table->locale = text_locale();
    table->path = pool_printf(&table->pool, "%s", path);
    if (succeeded(pool_status(&table->pool), error) && open_format(table, lines, error) &&
        index_names(table, error))
        *opened = table;
    else
        table_close(table);
    return *opened != NULL;
}

void table_close(Table *table) {
    if (!table)
        return;
    for (int i = 0; table->columns && i < table->n_columns; i++)
        if (table->columns[i].levels)
            levels_free(table->columns[i].levels);
    if (table->text)
        text_close(table);
    if (table->hdf5)
        hdf5_close(table);
    if (table->locale)
        freelocale(table->locale);
    pool_release(&table->pool);
    free(table);
}

typedef struct {
    int first, second; /* columns, or -1 */
} Matches;

/* The columns with exactly this name, or if there are none, with it in another case. */
static Matches match(const Table *table, const char *name, int kind) {
    const uint64_t hash = text_folded_hash(name, table->locale);
    int low = 0;
    for (int high = table->n_keys; low < high;) {
        const int middle = (low + high) / 2;
        if (table->index[middle].hash < hash)
            low = middle + 1;
        else
            high = middle;
    }
    Matches exact = {-1, -1}, folded = {-1, -1};
    for (const NameKey *key = table->index + low;
         key < table->index + table->n_keys && key->hash == hash; key++) {
        Matches *matches = strcmp(key->text, name) == 0 ? &exact : &folded;
        if (key->kind == kind)
            *(matches->first < 0 ? &matches->first : &matches->second) = key->column;
    }
    return exact.first >= 0 ? exact : folded;
}

static bool check_rivals(const Table *table, const char *name, int column, Error *error) {
    for (int r = 0; r < table->n_rivals; r++) {
        const int rival = match(table, name, KEY_RIVAL + r).first;
        if (rival >= 0 && rival != column)
            return BAD_INPUT(
                error,
                "%s:%" PRId64 ": column '%s' is named on line %" PRId64
                ", but this line is not numbers either; if one of the two is units or a "
                "title, put # before it",
                table->path, table->header_line, name, table->rivals[r].line);
    }
    return true;
}

/* The column whose number, from 1, is this name; or -1. */
static int numbered_column(const Table *table, const char *name) {
    char *end = NULL;
    const long number = strtol(name, &end, 10);
    return *end || number < 1 || number > table->n_columns ? -1 : (int)number - 1;
}

static bool check_number(const Table *table, const char *name, int column, Error *error) {
    const int numbered = numbered_column(table, name);
    if (!table->odd_header || column < 0 || numbered < 0 || numbered == column)
        return true;
    return BAD_INPUT(error,
                     "%s:%" PRId64
                     ": '%s' names column %d if this line is a header, but it may be a damaged "
                     "row; mend it, or begin the file with names that are words",
                     table->path, table->header_line, name, column + 1);
}

bool table_find(const Table *table, const char *name, int *column, Error *error) {
    name += table->hdf5 && *name == '/' && match(table, name, KEY_NAME).first < 0;
    Matches found = match(table, name, KEY_NAME);
    if (found.first < 0)
        found = match(table, name, KEY_ALIAS);
    *column = found.first;
    if (*column < 0 && table->takes_numbers && table->has_plain_header &&
        (*column = numbered_column(table, name)) >= 0)
        return true;
    if (found.second >= 0)
        return BAD_INPUT(error, "%s: the name '%s' matches both column %d ('%s') and %d ('%s')",
                         table->path, name, found.first + 1, table_column_name(table, found.first),
                         found.second + 1, table_column_name(table, found.second));
    return check_rivals(table, name, *column, error) && check_number(table, name, *column, error);
}

static bool take_rival(Table *table, RivalHeader rival, Error *error) {
    for (int i = 0; i < table->n_columns; i++) {
        TableColumn *column = &table->columns[i];
        column->unnamed = !rival.names[i];
        column->name =
            column->unnamed ? pool_printf(&table->pool, "column_%d", i + 1) : rival.names[i];
    }
    table->header_line = rival.line;
    table->n_rivals = 0;
    table->naming = NULL;
    return index_names(table, error);
}

bool table_choose_header(Table *table, const char *name, Error *error) {
    if (match(table, name, KEY_NAME).first >= 0)
        return true;
    for (int r = table->n_rivals - 1; r >= 0; r--)
        if (table->rivals[r].above_units && match(table, name, KEY_RIVAL + r).first >= 0)
            return take_rival(table, table->rivals[r], error);
    const bool is_alias = match(table, name, KEY_ALIAS).first >= 0;
    for (int i = 0; is_alias && i < table->n_columns; i++) {
        TableColumn *column = &table->columns[i];
        column->unnamed = !column->alias; /* as the first is in "#,x,t" */
        column->name = column->alias ? column->alias : column->name;
    }
    return true;
}

Span table_find_dataset(const Table *table, const char *path) {
    char first_name[1024];
    path += *path == '/';
    snprintf(first_name, sizeof first_name, "%s_1", path);
    const int first = table->hdf5 ? match(table, first_name, KEY_NAME).first : -1;
    if (first < 0 || table->columns[first].is_typed ||
        strlen(table->columns[first].dataset) != strlen(path))
        return (Span){0, 0};
    int end = first;
    while (end < table->n_columns && table->columns[end].dataset == table->columns[first].dataset)
        end++;
    return (Span){first, end - first};
}

bool table_require(const Table *table, const char *name, int *column, Error *error) {
    TRY(table_find(table, name, column, error));
    if (*column >= 0)
        return true;
    const Span dataset = table_find_dataset(table, name);
    if (dataset.count > 0)
        return BAD_INPUT(error, "%s: '%s' has %d columns; name one, such as '%s'", table->path,
                         name, (int)dataset.count, table_column_name(table, (int)dataset.first));
    char list[LISTED_COLUMNS * (sizeof(Excerpt) + 4)] = "";
    for (int i = 0, length = 0; i < MIN(table->n_columns, LISTED_COLUMNS); i++)
        length += snprintf(list + length, sizeof list - length, "%s'%s'", i ? ", " : "",
                           text_excerpt(table_column_name(table, i)).text);
    return BAD_INPUT(error, "%s has no column '%s'; its columns are %s%s%s%s", table->path, name,
                     list, table->n_columns > LISTED_COLUMNS ? ", ..." : "",
                     table->naming ? ": " : "", table->naming ? table->naming : "");
}

bool table_expect(Table *table, int column, ColumnKind kind, Names levels, Error *error) {
    TableColumn *own = &table->columns[column];
    own->kind = kind;
    own->guessed = false;
    own->is_known = levels.count > 0;
    if (kind != COLUMN_CATEGORY)
        return true;
    TRY(table_begin_levels(table, own, TABLE_MAX_LEVELS, error));
    double code = 0;
    for (int i = 0; i < levels.count; i++)
        TRY(levels_declare(own->levels, levels.items[i], table->locale, &code, error));
    return true;
}

void table_guess(Table *table, int column) {
    table->columns[column].kind = table->columns[column].likely;
    table->columns[column].guessed = true;
}

bool table_select(Table *table, const int *columns, int n_columns, Error *error) {
    table->selected = POOL_NEW(&table->pool, int, n_columns);
    TRY(succeeded(pool_status(&table->pool), error));
    for (int k = 0; k < n_columns; k++)
        table->selected[k] = columns[k];
    table->n_selected = n_columns;
    return table->text ? text_select(table, error) : hdf5_select(table, error);
}

bool table_read(Table *table, TableBlock *block, Error *error) {
    return table->text ? text_read(table, block, error) : hdf5_read(table, block, error);
}

void table_blank_codes(const Table *table, double *values, int64_t stride, int64_t n_rows) {
    for (int k = 0; k < table->n_selected; k++) {
        const TableColumn *column = table_selected(table, k);
        if (column->kind == COLUMN_NUMBER)
            missing_blank(&table->missing, column->missing_limit, values + k * stride, n_rows);
    }
}
