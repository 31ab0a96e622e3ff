/* Delimited text as a Table. table.h has the contracts. */
#pragma once

#include "io/table/format.h"

bool text_open(Table *table, Error *error); /* close it whether or not this succeeds */
bool text_select(Table *table, Error *error);
bool text_read(Table *table, TableBlock *block, Error *error);
void text_close(Table *table);
