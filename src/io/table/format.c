#include "io/table/format.h"

#include <math.h>
#include <string.h>

#include "io/table/text/cell.h"

bool table_begin_levels(Table *table, TableColumn *column, int most, Error *error) {
    if (column->levels)
        levels_free(column->levels);
    else
        column->levels = POOL_NEW(&table->pool, Levels, 1);
    TRY(succeeded(pool_status(&table->pool), error));
    column->kind = COLUMN_CATEGORY;
    column->levels->most = most;
    return true;
}

bool table_level_code(Table *table, TableColumn *column, char *text, bool is_declared, double *code,
                      Error *error) {
    TRY(column->levels || table_begin_levels(table, column, MAX_CATEGORY_LEVELS, error));
    const bool may_be_code = !is_declared && (*text == '-' || table->missing.count > 0);
    *code = NAN;
    if (may_be_code && missing_is_code(&table->missing, 0, cell_read(text).value))
        return true;
    table_flatten(text);
    TRY((is_declared ? levels_declare : levels_code)(column->levels, text, table->locale, code,
                                                     error));
    return !(*code >= TABLE_MAX_LEVELS) ||
           BAD_INPUT(error, "%s: column '%s' has more than the limit of %d levels", table->path,
                     column->name, TABLE_MAX_LEVELS);
}

void table_flatten(char *text) {
    for (; *text; text++)
        *text = (unsigned char)*text < ' ' || *text == '\x7f' ? ' ' : *text;
}

/* Without its sign, a double orders as its bits do, with NaN last. Integers become vector code. */
bool table_values_are_ordinary(const double *values, int64_t count) {
    const double limit = MAX_CELL_VALUE;
    int64_t limit_bits = 0, margins = 0;
    memcpy(&limit_bits, &limit, sizeof limit);
    for (int64_t i = 0; i < count; i++) {
        int64_t bits = 0;
        memcpy(&bits, &values[i], sizeof bits);
        margins |= limit_bits - (bits & INT64_MAX);
    }
    return margins >= 0;
}
