/* Rows that were pasted twice look like measurements with no noise, and make the evidence of a
 * model that interpolates unbounded. So rows with the same inputs and target become the first of
 * them. Under `duplicates: auto` there must be far more of them than chance explains.
 *
 * At most one of these two acts. It sets dataset->n_merged, and adds a note unless that is 0. */
#pragma once

#include "grid/grid.h"
#include "prepare/loaded_rows.h"

/* Before anything is chosen from the rows: under `drop`, a copy adds no weight. On the default
 * grid, `auto` becomes `drop` if there are copies. */
bool copies_drop(Config *config, LoadedRows *rows, Dataset *dataset, Error *error);

/* Sums their weights: under `merge`, or under `auto` if the largest model has at least half as many
 * functions as there are distinct inputs. */
bool copies_merge(const Config *config, const Grid *grid, LoadedRows *rows, Dataset *dataset,
                  Error *error);
