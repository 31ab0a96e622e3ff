/* Joined rows may differ only in inputs that count them off, such as the number of the visit. Those
 * say nothing of the target, and without them the rows are copies, which the evidence can count
 * once. */
#pragma once

#include "prepare/loaded_rows.h"

/* Sets is_counter[d], which starts false, for every input that varies among joined rows, if
 *
 *   - joins take away at least a quarter of the rows;
 *   - the mean of each such input differs between the joined sets only by chance;
 *   - no two sets agree on all the other inputs, which would show that these matter. */
bool join_counters_find(LoadedRows *rows, bool *is_counter, Error *error);
