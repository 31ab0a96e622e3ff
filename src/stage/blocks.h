/* Cutting work into tasks. Work of T seconds, of which every task repeats F, makes
 *
 *     T / max(task_seconds, F / FIXED_SHARE)
 *
 * tasks. A count under 64 is rounded to a power of two, which divides best among ranks. */
#pragma once

#include "base/numbers.h"

#define FIXED_SHARE 0.1
enum { MAX_PAYLOAD = 2 << 20 }; /* values; more only if one model or replicate needs it */

/* `total` things in `n_blocks` blocks of `size`, the last one perhaps smaller. */
typedef struct {
    int64_t total, size, n_blocks;
} Blocks;

#define ONE_BLOCK ((Blocks){1, 1, 1})

/* No blocks for a size of 0. */
Blocks blocks_of(int64_t total, int64_t size);

static inline Span block_span(Blocks blocks, int64_t index) {
    return (Span){index * blocks.size, MIN(blocks.size, blocks.total - index * blocks.size)};
}

int64_t task_count(double seconds, double fixed, double task_seconds);

/* The size that gives about n_blocks, as a multiple of `unit` or else the total. */
int64_t block_size(int64_t total, int64_t n_blocks, int64_t unit);
int64_t row_block_size(int64_t n_rows, int64_t n_blocks, int64_t unit);

/* Of sending values to or from rank 0. Past 32 MB, malloc gives fresh pages for every copy. */
static inline double transfer_seconds(int64_t n_values) {
    return 1e-4 + (n_values > 4 << 20 ? 32e-9 : 8e-9) * (double)n_values;
}
