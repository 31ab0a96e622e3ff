#include "stage/blocks.h"

#include <math.h>

enum { MAX_ROW_BLOCKS = 4096 };

Blocks blocks_of(int64_t total, int64_t size) {
    size = MIN(size, total);
    return size > 0 ? (Blocks){total, size, divide_up(total, size)} : (Blocks){0};
}

int64_t task_count(double seconds, double fixed, double task_seconds) {
    const double count = fmax(1, seconds / fmax(task_seconds, fixed / FIXED_SHARE));
    return (int64_t)(count < 64 ? exp2(ceil(log2(count) - 0.3)) : count);
}

int64_t block_size(int64_t total, int64_t n_blocks, int64_t unit) {
    return MIN(total, round_up(divide_up(total, MAX(n_blocks, 1)), unit));
}

int64_t row_block_size(int64_t n_rows, int64_t n_blocks, int64_t unit) {
    return block_size(n_rows, MIN(n_blocks, MAX_ROW_BLOCKS), unit);
}
