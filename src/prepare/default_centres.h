/* How many centres (inducing points) the default grid's processes get on a long table. */
#pragma once

#include "prepare/default_grid.h"

static inline bool entry_may_have_centres(const ModelEntry *entry) {
    return entry_is_process(entry) && !entry_is_on_neighbours(entry);
}

/* Each process comes with what so many rows can afford. This fits that to its needs, as
 * dataset->verdicts record them. Before the race, it gives the costliest outcome. */
void default_centres_allot(const Candidates *candidates, const Dataset *dataset, bool has_raced);
