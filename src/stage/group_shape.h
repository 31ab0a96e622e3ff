/* The sizes by which a ScaLAPACK group works, and the memory that they imply. */
#pragma once

#include "stage/job.h"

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

/* What each rank of the plan's groups needs to fit a design, and to write its posterior. */
double group_fit_bytes(const Job *job, const Design *design, bool leaves_out);
double group_posterior_bytes(const Job *job, const Design *design);

/* Whether LAPACK and ScaLAPACK, which count in ints, can index the design's matrices. */
bool design_is_indexable(const Job *job, const Design *design);
