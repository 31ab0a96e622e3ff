/* Short tables for people to read. Their text comes from a pool; if that runs out they
 * print nothing, and the caller reports it. */
#pragma once

#include "base/pool.h"

enum { TEXT_TABLE_ROWS = 12, TEXT_TABLE_COLUMNS = 12, SIGNIFICANT = -1 };

/* Starts as {pool}, and is filled a column at a time. */
typedef struct {
    Pool *pool;
    int most_rows; /* with the heading; 0 for TEXT_TABLE_ROWS */
    int last_left; /* the columns after this one are aligned right */
    int n_columns, n_rows;
    const char **cells[TEXT_TABLE_COLUMNS];
} TextTable;

void text_table_column(TextTable *table, const char *heading);
void text_table_text(TextTable *table, const char *text);
void text_table_number(TextTable *table, double value, int decimals); /* or SIGNIFICANT */
void text_table_print(const TextTable *table);
