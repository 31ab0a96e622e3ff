/* Any bytes as a text data file: they are refused with a message, or every value keeps the
 * promises of io/table/table.h. */
#include <math.h>

#include "../unit/memory_file.h"
#include "io/table/table.h"

enum { MOST_SELECTED = 8, BLOCK_ROWS = 3 };

static void require(bool condition) {
    if (!condition)
        abort();
}

static bool read_rows(Table *table, int n_selected, Error *error) {
    double values[BLOCK_ROWS * MOST_SELECTED];
    int64_t lines[BLOCK_ROWS], last_line = 0;
    TableBlock block = {BLOCK_ROWS, values, lines, 0};
    do {
        TRY(table_read(table, &block, error));
        for (int64_t i = 0; i < block.n_rows; i++) {
            require(lines[i] > last_line);
            last_line = lines[i];
            for (int k = 0; k < n_selected; k++)
                require(!(fabs(values[k * BLOCK_ROWS + i]) > MAX_CELL_VALUE));
        }
    } while (block.n_rows == BLOCK_ROWS);
    return true;
}

static bool read_table(Table *table, bool optional, Error *error) {
    const int n_selected = MIN(table->n_columns, MOST_SELECTED);
    int columns[MOST_SELECTED] = {0}, found = 0;
    require(n_selected > 0);
    for (int k = 0; k < n_selected; k++) {
        columns[k] = table->n_columns - 1 - k;
        if (table_require(table, table_column_name(table, columns[k]), &found, error))
            require(found == columns[k]);
    }
    table->missing.is_auto = true;
    if (table_choose_header(table, "x", error) && table_require(table, "x", &found, error))
        require(found >= 0 && found < table->n_columns);
    table->n_optional = optional ? n_selected : 0;
    for (int k = 0; k < table->n_optional; k++)
        table_guess(table, columns[k]);
    return table_select(table, columns, n_selected, error) && read_rows(table, n_selected, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const MemoryFile file = memory_file(bytes, size);
    Table *table = NULL;
    Error error = {0};
    const LineRange lines = size % 7 == 0 ? (LineRange){2, (int64_t)size % 3 * 5} : (LineRange){0};
    /* HDF5 files are the HDF5 library's to parse. */
    if (!table_is_hdf5(file.path) &&
        !(table_open(file.path, &lines, &table, &error) && read_table(table, size % 2, &error)))
        require(error.code == EXIT_BAD_INPUT && error.message[0]);
    table_close(table);
    close(file.descriptor);
    return 0;
}
