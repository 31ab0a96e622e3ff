#include "io/table/hdf5/labels.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/date.h"
#include "base/numbers.h"
#include "io/table/text/cell.h"

static bool read_string(Table *table, TableColumn *column, char *text, int64_t row, double *value,
                        Error *error) {
    text += strspn(text, " ");
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' '; length--)
        text[length - 1] = '\0';
    DateReading date;
    const CellKind kind = cell_read(text).kind;
    const bool is_blank = cell_is_blank(kind);
    const bool is_date = date_read(text, &date) && !date.short_year &&
                         date.days[DAY_FIRST] == date.days[MONTH_FIRST] && !strchr(text, '/');
    if (column->undecided && !is_blank) {
        column->undecided = false;
        column->kind = column->guessed && is_date && kind == CELL_DATE ? COLUMN_DATE : column->kind;
    }
    if (column->kind == COLUMN_CATEGORY)
        return table_level_code(table, column, text, column->is_declared && *text, value, error);
    *value = is_blank ? NAN : date.days[DAY_FIRST];
    if (is_blank || (is_date && column->kind == COLUMN_DATE))
        return true;
    return BAD_INPUT(error, "%s: row %" PRId64 ": column '%s': '%s' is %s", table->path, row + 1,
                     column->name, text_excerpt(text).text,
                     column->kind == COLUMN_DATE ? "not a date such as 2024-12-31"
                                                 : "text, where numbers are needed");
}

bool labels_read_strings(Table *table, TableColumn *column, hid_t dataset, hid_t space, Span rows,
                         double *values, Error *error) {
    const hid_t type = H5Tcopy(dataset), memory = H5Screate_simple(1, &(hsize_t){rows.count}, NULL);
    const bool is_variable = H5Tis_variable_str(type) > 0;
    const size_t size = is_variable ? sizeof(char *) : H5Tget_size(type) + 1;
    void *cells = calloc(rows.count, size);
    bool ok = cells || succeeded(MARLIK_NO_MEMORY, error);
    ok = ok && (((is_variable ||
                  (H5Tset_size(type, size) >= 0 && H5Tset_strpad(type, H5T_STR_NULLTERM) >= 0)) &&
                 H5Dread(dataset, type, memory, space, H5P_DEFAULT, cells) >= 0) ||
                BAD_INPUT(error, "%s: cannot read /%s from row %" PRId64, table->path,
                          column->dataset, rows.first + 1));
    for (int64_t i = 0; cells && i < rows.count; i++) {
        char *text = is_variable ? ((char **)cells)[i] : (char *)cells + i * size;
        ok = ok && read_string(table, column, text ? text : (char[]){""}, rows.first + i,
                               &values[i], error);
        if (is_variable)
            H5free_memory(text);
    }
    free(cells);
    H5Sclose(memory);
    H5Tclose(type);
    return ok;
}

static int by_value(const void *left, const void *right) {
    const double a = ((const EnumMember *)left)->value, b = ((const EnumMember *)right)->value;
    return (a > b) - (a < b);
}

bool labels_read_members(Table *table, hid_t type, EnumMembers *members, Error *error) {
    if (H5Tget_class(type) != H5T_ENUM)
        return true;
    members->count = MAX(0, H5Tget_nmembers(type));
    members->items = POOL_NEW(&table->pool, EnumMember, members->count);
    TRY(succeeded(pool_status(&table->pool), error));
    const hid_t base = H5Tget_super(type);
    double stored[2]; /* room for any integer type */
    bool ok = H5Tget_size(type) <= sizeof stored && H5Tget_size(base) <= sizeof stored;
    for (int m = 0; ok && m < members->count; m++) {
        char *name = H5Tget_member_name(type, m);
        ok = name && H5Tget_member_value(type, m, stored) >= 0 &&
             H5Tconvert(base, H5T_NATIVE_DOUBLE, 1, stored, NULL, H5P_DEFAULT) >= 0;
        if (ok)
            members->items[m] = (EnumMember){stored[0], pool_printf(&table->pool, "%s", name)};
        H5free_memory(name);
    }
    H5Tclose(base);
    qsort(members->items, members->count, sizeof *members->items, by_value);
    return ok ? succeeded(pool_status(&table->pool), error)
              : BAD_INPUT(error, "%s: cannot read the names of an enum", table->path);
}

static bool has_member(const EnumMembers *members, const char *name) {
    for (int m = 0; m < members->count; m++)
        if (strcmp(members->items[m].name, name) == 0)
            return true;
    return false;
}

/* A member may be another spelling of a job's level, as TRUE is of True, unless the enum has that
 * level too. */
static bool code_member(Table *table, TableColumn *column, const EnumMembers *members, double value,
                        double *code, Error *error) {
    const EnumMember *member = bsearch(&(EnumMember){value, NULL}, members->items, members->count,
                                       sizeof *member, by_value);
    *code = NAN;
    if (!member)
        return true;
    TRY(!column->is_known || table_level_code(table, column, member->name, false, code, error));
    const char *taken = column->is_known && *code < column->levels->names.count
                            ? column->levels->names.items[(int)*code]
                            : NULL;
    return (taken && (strcmp(taken, member->name) == 0 || !has_member(members, taken))) ||
           table_level_code(table, column, member->name, true, code, error);
}

bool labels_code_numbers(Table *table, TableColumn *column, const EnumMembers *members,
                         bool are_dates, double *values, int64_t count, Error *error) {
    enum { RECENT = 256 };
    double seen[RECENT], codes[RECENT]; /* of recent values, since naming one is slow */
    for (int i = 0; i < RECENT; i++)
        seen[i] = NAN;
    for (int64_t i = 0; i < count; i++) {
        if (isnan(values[i]))
            continue;
        const int slot = (int)fmod(fabs(values[i]), RECENT);
        if (seen[slot] != values[i] && members->items) {
            TRY(code_member(table, column, members, values[i], &codes[slot], error));
        } else if (seen[slot] != values[i]) {
            NumberText name = (are_dates ? date_text : levels_name_of_number)(values[i]);
            TRY(table_level_code(table, column, name.text, false, &codes[slot], error));
        }
        seen[slot] = values[i];
        values[i] = codes[slot];
    }
    return true;
}

bool labels_read_stamps(const Table *table, const TableColumn *column, double *values,
                        int64_t count, Error *error) {
    for (int64_t i = 0; i < count; i++) {
        const double days = date_of_stamp(values[i]);
        if (isnan(days) && !isnan(values[i]) && !missing_is_code(&table->missing, 0, values[i]))
            return BAD_INPUT(error,
                             "%s: column '%s' holds numbers such as %s, where dates are needed; "
                             "give it units such as 'days since 1970-01-01'",
                             table->path, column->name, number_text(values[i]).text);
        values[i] = days;
    }
    return true;
}
