/* The sizes by which a ScaLAPACK group works, and from which its memory is planned. */
#pragma once

#include "base/numbers.h"

enum {
    GROUP_BLOCK = 64,               /* rows and columns in a block of the cyclic layout */
    GROUP_PANEL = 16 * GROUP_BLOCK, /* rows that join a factor at a time */
    GROUP_READ = 256,               /* rows that are read at a time */
};

/* The process grid is as square as its size allows, and never taller than wide. */
static inline int group_grid_rows(int group_size) {
    int rows = 1;
    for (int divisor = 2; divisor * divisor <= group_size; divisor++)
        if (group_size % divisor == 0)
            rows = divisor;
    return rows;
}
