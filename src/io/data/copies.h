/* Rows that were pasted twice look like measurements with no noise, and make the evidence of a
 * model that interpolates unbounded. Merged into one weighted row, they do not. */
#pragma once

#include "grid/grid.h"
#include "io/data/groups.h"

/* Whether to look for copies: if the config says so, or if the largest model has at least half as
 * many functions as there are distinct inputs and no inputs were measured again. */
bool copies_matter(Duplicates rule, const Survey *survey, const Grid *grid);

/* Rows with the same inputs and target become the first of them, with the sum of their weights. */
bool copies_merge(FileRows *rows, const Survey *survey, RawGroups *groups, const char *path,
                  Error *error);
