/* Each row's group, from its level of data.group_by. A row that has none is a group of its own. */
#pragma once

#include "prepare/loaded_rows.h"

/* The row on line `copy` is merged into that on line `first`. If their levels differ, the merged
 * row belongs to neither, and becomes a group of its own. Does nothing without groups. */
void groups_merge_rows(RawGroups *groups, int64_t first, int64_t copy);

/* Once the rows are final: sets the dataset's groups, numbered as they first appear, and adds them
 * to its hash. */
bool groups_assign(const LoadedRows *train, const char *name, Dataset *dataset, Error *error);
