/* The row-by-row sums behind bias and variance, over a tile of rows x replicates. A row counts in
 * a replicate that leaves it out, or in every replicate if `counts` is NULL. */
#pragma once

#include <stdint.h>

#include "vector/dispatch.h"

/* Arrays over rows are read up to the next multiple of MAX_LANES; `shares` must be 0 there. */
typedef struct {
    int n_rows, n_replicates;
    const uint8_t *counts; /* [replicate * ld_counts + row] */
    int64_t ld_counts;
} Tile;

/* Each replicate's prediction less the full fit's: `values` (rows x replicates), or with `weights`
 * the product of `values` (rows x n_weights) and those (n_weights x replicates). */
typedef struct {
    const double *values;
    int64_t ld;
    const double *weights;
    int n_weights;
} Shifts;

/* errors = the full fit's prediction - the target. Adds shift and shift^2 to each row's `sums` and
 * `squares`, and share * (error + shift)^2 to each replicate's influence. */
LANES_DECLARE(void, tally_shifts,
              (const Tile *tile, Shifts shifts, const double *errors, const double *shares,
               double *sums, double *squares, double *influences));

/* Takes the rows' values off the influence of each replicate that they count in. */
LANES_DECLARE(void, tally_deduct, (const Tile *tile, const double *values, double *influences));

/* Adds to each row the number of replicates that drew it. */
LANES_DECLARE(void, tally_drawn, (const Tile *tile, int *n_drawn));

/* Over the rows that one replicate drew: their number, and the sum of the logs of their counts. */
LANES_DECLARE(int, tally_log_counts, (const uint8_t *counts, int n_rows, double *sum));
