#include "io/table/hdf5/labels.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/date.h"
#include "io/table/text/cell.h"

static bool read_string(Table *table, TableColumn *column, char *text, int64_t row, double *value,
                        Error *error) {
    text += strspn(text, " ");
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' '; length--)
        text[length - 1] = '\0';
    DateReading date;
    const bool is_blank = cell_is_blank(cell_read(text).kind);
    const bool is_date = date_read(text, &date) && !date.short_year &&
                         date.days[DAY_FIRST] == date.days[MONTH_FIRST] && !strchr(text, '/');
    if (column->undecided && !is_blank) {
        column->undecided = false;
        column->kind = column->guessed && is_date ? COLUMN_DATE : column->kind;
    }
    if (column->kind == COLUMN_CATEGORY)
        return table_level_code(table, column, text, value, error);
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

/* False if it has no name for this value. */
static bool enum_name(hid_t type, double value, char *name, size_t size) {
    const hid_t base = H5Tget_super(type);
    double stored[2] = {value}; /* room for any integer type */
    const bool found = H5Tget_size(base) <= sizeof stored &&
                       H5Tconvert(H5T_NATIVE_DOUBLE, base, 1, stored, NULL, H5P_DEFAULT) >= 0 &&
                       H5Tenum_nameof(type, stored, name, size) >= 0;
    H5Tclose(base);
    return found;
}

bool labels_code_numbers(Table *table, TableColumn *column, hid_t dataset, double *values,
                         int64_t count, Error *error) {
    enum { RECENT = 256 };
    double seen[RECENT], codes[RECENT]; /* of recent values, since naming one is slow */
    for (int i = 0; i < RECENT; i++)
        seen[i] = NAN;
    const hid_t type = H5Dget_type(dataset);
    const bool is_enum = H5Tget_class(type) == H5T_ENUM;
    bool ok = true;
    for (int64_t i = 0; ok && i < count; i++) {
        if (isnan(values[i]))
            continue;
        const int slot = (int)fmod(fabs(values[i]), RECENT);
        if (seen[slot] != values[i]) {
            char name[256];
            if (!is_enum || !enum_name(type, values[i], name, sizeof name))
                memcpy(name, number_text(values[i]).text, sizeof(NumberText));
            seen[slot] = values[i];
            ok = table_level_code(table, column, name, &codes[slot], error);
        }
        values[i] = ok ? codes[slot] : NAN;
    }
    H5Tclose(type);
    return ok;
}
