/* Delimited text as a Table. table.h has the contracts. */
#pragma once

#include "io/table/format.h"

/* Close it whether or not this succeeds. */
bool text_open(Table *table, const LineRange *lines, Error *error);
bool text_select(Table *table, Error *error);
bool text_read(Table *table, TableBlock *block, Error *error);
void text_close(Table *table);
