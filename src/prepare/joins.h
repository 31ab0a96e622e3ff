/* A join of two tables puts one target on several rows, such as a patient's on each visit. Rows are
 * joined if they share their target and at least half of their inputs. A target that over 5% of the
 * rows hold, and over ten, joins none of them. */
#pragma once

#include "prepare/loaded_rows.h"

/* groups[n_rows] numbers the rows' groups from 0, as they first appear, and *n_groups counts them.
 * Unites the groups of joined rows, if that makes enough of a difference, is far beyond chance, and
 * leaves at least `fewest`. Otherwise changes nothing. */
bool joins_unite(LoadedRows *rows, int64_t fewest, int32_t *groups, int64_t *n_groups,
                 Error *error);

/* Whether a table is small enough for that. */
static inline bool joins_are_sought(const RowSource *source) {
    enum { MOST_CELLS = 1 << 22, CELLS_BESIDE_INPUTS = 6 };
    return source->n_rows <= MOST_CELLS / (source->n_inputs + CELLS_BESIDE_INPUTS);
}
