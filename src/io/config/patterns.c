#include "io/config/patterns.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "io/table/table.h"

typedef struct {
    Config *config;
    Table *table;
    Names found;
    int room;
} Expansion;

static bool is_pattern(const char *name) {
    return strpbrk(name, "*?");
}

static bool matches(const char *pattern, const char *name, int flags) {
    return name && fnmatch(pattern + (*pattern == '/'), name, flags) == 0;
}

/* Where several lines could name the columns, takes the one in which the pattern finds a name. */
static bool choose_header(Table *table, const char *pattern, Error *error) {
    for (int line = -2; line < table->n_rivals; line++)
        for (int i = 0; i < table->n_columns; i++) {
            const char *name = line == -2   ? table->columns[i].name
                               : line == -1 ? table->columns[i].alias
                                            : table->rivals[line].names[i];
            if (matches(pattern, name, FNM_CASEFOLD))
                return table_choose_header(table, name, error);
        }
    return true;
}

static void mark_used(const Table *table, Names names, bool *is_used) {
    for (int i = 0; i < names.count; i++) {
        Error ignored; /* the loader looks it up again */
        int column = -1;
        if (!names.items[i])
            continue;
        const Span span = table_find_dataset(table, names.items[i]);
        memset(is_used + span.first, true, (size_t)span.count);
        if (table_find(table, names.items[i], &column, &ignored) && column >= 0)
            is_used[column] = true;
    }
}

static void add_name(Expansion *self, const char *name) {
    if (self->found.count < self->room)
        self->found.items[self->found.count++] = pool_printf(&self->config->pool, "%s", name);
}

/* Letter case counts, unless nothing then matches. */
static bool add_matches(Expansion *self, const char *pattern, Error *error) {
    const DataConfig *data = &self->config->data;
    Table *table = self->table;
    bool *is_used = POOL_NEW(&table->pool, bool, table->n_columns);
    TRY(succeeded(pool_status(&table->pool), error) && choose_header(table, pattern, error));
    const char *others[] = {data->weights, data->sigma, data->group_by};
    const Names lists[] = {data->inputs, data->exclude, data->categories, {others, 3}};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        mark_used(table, lists[i], is_used);
    const int before = self->found.count;
    for (int folds = 0; folds < 2 && self->found.count == before; folds++)
        for (int i = 0; i < table->n_columns; i++)
            if (!is_used[i] && !table->columns[i].unnamed &&
                matches(pattern, table_column_name(table, i), folds ? FNM_CASEFOLD : 0))
                add_name(self, table_column_name(table, i));
    return true;
}

static bool expand(Expansion *self, const char *name, Error *error) {
    const int before = self->found.count;
    int column = -1;
    TRY(table_choose_header(self->table, name, error) &&
        table_find(self->table, name, &column, error));
    const Span dataset = table_find_dataset(self->table, name);
    for (int i = 0; column < 0 && i < dataset.count; i++)
        add_name(self, table_column_name(self->table, (int)dataset.first + i));
    TRY(column >= 0 || dataset.count > 0 || !is_pattern(name) || add_matches(self, name, error));
    if (self->found.count == before)
        add_name(self, name);
    return true;
}

/* A pipe can be read only once, so its columns go by their own names. */
static bool may_expand(const char *path, Names names) {
    struct stat status;
    TRY(path && stat(path, &status) == 0 && S_ISREG(status.st_mode));
    for (int i = 0; i < names.count; i++)
        if (is_pattern(names.items[i]))
            return true;
    return table_is_hdf5(path);
}

bool patterns_expand(Config *config, Names *names, Error *error) {
    if (!may_expand(config->data.file, *names))
        return true;
    Expansion self = {.config = config};
    TRY(table_open(config->data.file, &config->data.lines, &self.table, error));
    /* Any more than this would name a column twice, which the first of them show. */
    self.room = self.table->n_columns + names->count;
    self.found.items = POOL_NEW(&config->pool, const char *, self.room);
    bool ok = succeeded(pool_status(&config->pool), error);
    for (int i = 0; ok && i < names->count; i++)
        ok = expand(&self, names->items[i], error);
    table_close(self.table);
    *names = self.found;
    return ok && succeeded(pool_status(&config->pool), error);
}
