#include "io/data/target_rows.h"

#include <inttypes.h>

#include "io/data/nines.h"
#include "io/table/table.h"

enum { BLOCK_VALUES = 1 << 18 };

static bool select_targets(Config *config, Table *table, Error *error) {
    const Names names = config->data.targets;
    const char *where = config_where(config, "data.target");
    int *columns = POOL_NEW(&table->pool, int, names.count);
    bool *is_taken = POOL_NEW(&table->pool, bool, table->n_columns);
    TRY(succeeded(pool_status(&table->pool), error));
    table->takes_numbers = true;
    TRY(table_choose_header(table, names.items[0], error));
    for (int j = 0; j < names.count; j++) {
        Error cause;
        if (!table_require(table, names.items[j], &columns[j], &cause))
            return BAD_INPUT(error, "%s: %s", where, cause.message);
        if (is_taken[columns[j]])
            return BAD_INPUT(error, "%s: data.target names '%.80s' twice", where, names.items[j]);
        is_taken[columns[j]] = true;
        names.items[j] = pool_printf(&config->pool, "%s", table_column_name(table, columns[j]));
    }
    return succeeded(pool_status(&config->pool), error) &&
           table_select(table, columns, names.count, error);
}

static bool read_rows(Table *table, int64_t memory, HeldRows *targets, Error *error) {
    const int64_t capacity = MAX(BLOCK_VALUES / targets->width, 16);
    TableBlock block = {capacity, POOL_NEW(&table->pool, double, capacity * targets->width),
                        POOL_NEW(&table->pool, int64_t, capacity), 0};
    TRY(succeeded(pool_status(&table->pool), error));
    do {
        TRY(table_read(table, &block, error));
        TRY(held_append(targets, block.values, capacity, block.lines, block.n_rows, error));
        if (memory > 0 && held_bytes(targets) > memory)
            return BAD_INPUT(error,
                             "%s: its targets need more than the %" PRId64
                             " MB of memory that can be spared here; use fewer, or a larger node",
                             table->path, memory / 1000000);
    } while (block.n_rows == capacity);
    return true;
}

static bool check_some_are_whole(const Config *config, const HeldRows *targets, Error *error) {
    for (int64_t row = 0; row < targets->n_rows; row++)
        if (are_finite(targets->values + row * targets->width, targets->width))
            return true;
    int worst = 0;
    int64_t most = 0;
    for (int j = 0; j < targets->width; j++) {
        int64_t count = 0;
        for (int64_t row = 0; row < targets->n_rows; row++)
            count += isnan(targets->values[row * targets->width + j]) != 0;
        worst = count > most ? j : worst;
        most = MAX(most, count);
    }
    return most == 0 ||
           BAD_INPUT(error, "%s: no row has every target; '%s' is missing in %" PRId64 " of them",
                     config->data.file, config->data.targets.items[worst], most);
}

bool target_rows_read(Config *config, int64_t memory, HeldRows *targets, Dataset *dataset,
                      Error *error) {
    Table *table = NULL;
    *targets = (HeldRows){.width = config->data.targets.count};
    dataset->missing = config->data.missing;
    const bool ok =
        table_open(config->data.file, &config->data.lines, &table, error) &&
        select_targets(config, table, error) && read_rows(table, memory, targets, error) &&
        nines_blank_curves(targets, dataset, error) && check_some_are_whole(config, targets, error);
    table_close(table);
    return ok;
}
