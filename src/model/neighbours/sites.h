/* Rows with the same inputs tell a process no more than their weighted mean and their scatter do.
 * Pooled, they count as one neighbour, and cannot crowd out the rows around them. */
#pragma once

#include "base/pool.h"
#include "model/row_view.h"

enum { MAX_SITES = 1 << 17 };

typedef struct {
    int count, room;
    Site *sites; /* in the order of their first rows */
    int *slots;  /* [2 room] a hash table of 1 + the index of a site, or 0 */
} Sites;

/* Only allocates. */
Sites sites_new(Pool *pool, int max_rows);

/* Pools the rows that are present. The count is 0 if none repeat, or past MAX_SITES. */
void sites_gather(Sites *self, const RowView *rows);

/* The sites as rows, or the rows themselves if the count is 0. */
RowView sites_view(const Sites *self, const RowView *rows);

/* The index of the site of a row that was gathered. */
int sites_find(const Sites *self, const RowView *rows, int row);

/* Only its count, weight and target are then valid. */
void site_remove_row(Site *site, const RowView *rows, int row);
