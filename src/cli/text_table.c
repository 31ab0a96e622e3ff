#include "cli/text_table.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "cli/terminal.h"

void text_table_column(TextTable *table, const char *heading) {
    assert(table->n_columns < TEXT_TABLE_COLUMNS);
    table->most_rows = MAX(table->most_rows, TEXT_TABLE_ROWS);
    table->cells[table->n_columns++] = POOL_NEW(table->pool, const char *, table->most_rows);
    table->n_rows = 0;
    text_table_text(table, heading);
}

void text_table_text(TextTable *table, const char *text) {
    assert(table->n_rows < table->most_rows);
    if (!table->pool->exhausted)
        table->cells[table->n_columns - 1][table->n_rows++] = text;
}

void text_table_number(TextTable *table, double value, int decimals) {
    const double size = fabs(value);
    if (decimals == SIGNIFICANT && size >= 1e-3 && size < 1e6)
        decimals = MAX(0, 3 - (int)floor(log10(size)));
    if (decimals >= 0 && size < 0.5 * pow(10, -decimals))
        value = 0; /* and not -0.0 */
    if (isnan(value))
        text_table_text(table, "-");
    else if (decimals == SIGNIFICANT || size >= 1e9)
        text_table_text(table, pool_printf(table->pool, "%.3g", value));
    else
        text_table_text(table, pool_printf(table->pool, "%.*f", decimals, value));
}

void text_table_print(const TextTable *table) {
    if (table->pool->exhausted)
        return;
    int widths[TEXT_TABLE_COLUMNS] = {0};
    for (int c = 0; c < table->n_columns; c++)
        for (int row = 0; row < table->n_rows; row++)
            widths[c] = MAX(widths[c], (int)strlen(table->cells[c][row]));
    for (int row = 0; row < table->n_rows; row++) {
        const char *line = "";
        for (int c = 0; line && c < table->n_columns; c++)
            line = pool_printf(table->pool, "%s%s%*s", line, c > 0 ? "  " : "",
                               c > table->last_left ? widths[c] : -widths[c], table->cells[c][row]);
        int length = line ? (int)strlen(line) : 0;
        while (length > 0 && line[length - 1] == ' ')
            length--;
        if (line)
            terminal_say(stdout, "%.*s", length, line);
    }
}
