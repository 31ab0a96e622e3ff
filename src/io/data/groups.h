/* Each row's level of data.group_by. A row that has none is a group of its own. */
#pragma once

#include "io/data/file_rows.h"

/* Of every row of the file. Starts as zeros. */
typedef struct {
    int64_t *lines;
    int32_t *levels; /* or -1 */
    int64_t count, n_levels;
    Pool pool;
} RawGroups;

/* Before the rows are settled: reads a selected column that is a category. */
bool groups_read(FileRows *rows, int selected, RawGroups *groups, Error *error);

/* The row on line `copy` is merged into that on line `first`. If their levels differ, the merged
 * row belongs to neither, and becomes a group of its own. Does nothing without groups. */
void groups_merge_rows(RawGroups *groups, int64_t first, int64_t copy);

/* Once the rows are final: sets the dataset's groups, numbered as they first appear, and adds them
 * to its hash. */
bool groups_assign(const RawGroups *groups, FileRows *rows, const char *name, Dataset *dataset,
                   Error *error);
