/* Each row's group, from its level of data.group_by and, under `check`, from joins.h. A row that
 * has none is a group of its own. */
#pragma once

#include "grid/config.h"
#include "prepare/loaded_rows.h"

enum { FEWEST_GROUPS = 3 };

/* The row on line `copy` is merged into that on line `first`. If their levels differ, the merged
 * row belongs to neither, and becomes a group of its own. Does nothing without groups. */
void groups_merge_rows(RawGroups *groups, int64_t first, int64_t copy);

/* The level on a line of the file, or -1 if it has none. */
int32_t groups_level_on(const RawGroups *groups, int64_t line);

/* Numbers the groups of data.group_by from 0, as they first appear: groups[n_rows]. */
bool groups_number(const LoadedRows *rows, int32_t *groups, int64_t *n_groups, Error *error);

/* Once the rows are final: sets the dataset's groups, if it has any, numbered as they first appear,
 * and adds them to its hash. */
bool groups_assign(const Config *config, LoadedRows *train, Dataset *dataset, Error *error);
