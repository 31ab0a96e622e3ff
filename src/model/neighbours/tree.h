/* Finds a point's nearest rows, with a k-d tree that is searched nearest cell first (Arya and Mount
 * 1993). Among many inputs the search stops early, and misses a few of the nearest.
 *
 * A cell is split when a search first enters it, and a leaf's coordinates are read when they are
 * first needed, so a task pays only for the region that it works in. What a search finds does not
 * depend on the searches before it. The tree holds 8 bytes a row, and no copy of the rows. */
#pragma once

#include "model/neighbours/order.h"
#include "model/row_view.h"
#include "vector/dispatch.h"

typedef struct RowTree RowTree;

/* For searches of up to max_count rows. NULL if the pool is exhausted. */
RowTree *tree_new(Pool *pool, int max_rows, int n_inputs, int max_count);

/* Starts again, with the rows that are present and have keys below `end`. The distance multiplies
 * input d by stretch[d], and levels of a category are 1 apart. Returns how many rows it has. */
int tree_plant(RowTree *self, const RowView *rows, InputKinds kinds, const double *stretch,
               uint64_t end);

/* Its rows in an order that keeps neighbours together. */
int tree_row(RowTree *self, int position);

/* A row may be found if its key is below `before`, its number is below `end`, and it is not
 * `except`. */
typedef struct {
    uint64_t before;
    int end, except;
} Eligible;

#define ANY_ROW ((Eligible){ALL_KEYS, INT32_MAX, -1})

/* Lists the `count` nearest to the first of the points, in no special order. Returns how many
 * there were, which is 0 if the point is not finite. */
int tree_find(RowTree *self, const Points *point, Eligible eligible, int count, int *rows);

/* The rough cost of that, and of planting a tree and splitting its first few levels. */
double tree_find_seconds(int n_inputs, int count);
double tree_plant_seconds(double n_rows);

/* ---- For tree_lanes.c ---- */

enum { LEAF_ROWS = 64 };

/* The squared distances from a point to the rows of a leaf (LEAF_ROWS x n_inputs), to which input d
 * adds at most caps[d]. Returns a bit for each that is below `radius`. */
LANES_DECLARE(uint64_t, leaf_distances,
              (const float *leaf, const float *point, const float *caps, int n_inputs, float radius,
               float *distances));
