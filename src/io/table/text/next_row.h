/* Which lines below the header are rows, and where the table ends. */
#pragma once

#include "io/table/text/layout.h"

/* Moves the table's scanner to the next row, or to the end. */
bool next_row(Table *table, Error *error);

/* Fails, naming the cause, if the scanner's record has a field that cell_why_tangled knows. */
bool check_untangled(const Scanner *scanner, Error *error);
