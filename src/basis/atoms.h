/* What the files of the families share. Only *_lanes.c files include this. */
#pragma once

#include "basis/family.h"
#include "vector/elementary.h"

/* u in [0, 1]. Subtracting first loses nothing to an origin that is far from the data. */
LANES_INLINE Lanes unit_position(const marlik_scale *scale, const double *x) {
    return (lanes_load(x) - scale->min) / (scale->max - scale->min);
}

/* Tiny values of a local function become 0, as subnormal products would slow the BLAS down. */
LANES_INLINE Lanes flush_negligible(Lanes value) {
    return lanes_select(lanes_abs(value) < 0x1p-200, lanes_of(0), value);
}

/* shape((u - centre) / s) for `size` even centres from 0 to 1, with s = width / (size - 1). */
LANES_INLINE void evaluate_at_centres(Lanes (*shape)(Lanes), const marlik_part *part,
                                      const marlik_scale *scale, const double *x, int n_rows,
                                      double *atoms) {
    const int64_t count = part->size;
    const double sharpness = 1 / part->width;
    for (int row = 0; row < n_rows; row += LANES) {
        const Lanes position = unit_position(scale, x + row) * (double)(count - 1);
        for (int64_t k = 0; k < count; k++) {
            const Lanes value = shape((position - (double)k) * sharpness);
            lanes_store(atoms + k * n_rows + row, flush_negligible(value));
        }
    }
}
