/* Short tables and lists for people to read. Their text comes from a pool; if that runs out they
 * print nothing, and the caller reports it. */
#pragma once

#include "base/pool.h"

enum { TEXT_TABLE_ROWS = 12, TEXT_TABLE_COLUMNS = 12, SIGNIFICANT = -1 };

/* Filled a column at a time. Starts as {pool}. The first column is set left, and the others right.
 */
typedef struct {
    Pool *pool;
    int n_columns, n_rows;
    const char *cells[TEXT_TABLE_COLUMNS][TEXT_TABLE_ROWS];
} TextTable;

void text_table_column(TextTable *table, const char *heading);
void text_table_text(TextTable *table, const char *text);
void text_table_number(TextTable *table, double value, int decimals); /* or SIGNIFICANT */
void text_table_print(const TextTable *table);

/* "a, b and c", or "a, b and 7 more" if only the first n_named of `count` are given. */
const char *text_list(Pool *pool, const char *const *items, int n_named, int count);
