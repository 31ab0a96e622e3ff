#include "vector/tally.h"

#include "base/numbers.h"
#include "vector/lanes.h"

/* Every lane takes all eight bytes of counts and looks at its own. */
LANES_INLINE Lanes if_counted(const Tile *tile, int64_t replicate, int row, Lanes value) {
    if (!tile->counts)
        return value;
    uint64_t counts = 0;
    memcpy(&counts, tile->counts + replicate * tile->ld_counts + row, LANES);
    Bits own = {0};
    for (int lane = 0; lane < LANES; lane++)
        own[lane] = (uint64_t)0xff << 8 * lane;
    return (Lanes)(((counts & own) == 0) & (Mask)value);
}

void LANES_NAME(tally_shifts)(const Tile *shared_tile, const double *shifts, int64_t ld,
                              const double *errors, const double *shares, double *sums,
                              double *squares, double *influences) {
    const Tile tile = *shared_tile;
    for (int64_t r = 0; r < tile.n_replicates; r++) {
        Lanes influence = {0};
        for (int i = 0; i < tile.n_rows; i += LANES) {
            const Lanes shift = if_counted(&tile, r, i, lanes_load(shifts + r * ld + i));
            const Lanes error = if_counted(&tile, r, i, shift + lanes_load(errors + i));
            lanes_store(sums + i, lanes_load(sums + i) + shift);
            lanes_store(squares + i, lanes_load(squares + i) + shift * shift);
            influence += lanes_load(shares + i) * error * error;
        }
        influences[r] += lanes_sum(influence);
    }
}

void LANES_NAME(tally_deduct)(const Tile *tile, const double *values, double *influences) {
    for (int64_t r = 0; r < tile->n_replicates; r++) {
        Lanes sum = {0};
        for (int i = 0; i < tile->n_rows; i += LANES)
            sum += if_counted(tile, r, i, lanes_load(values + i));
        influences[r] -= lanes_sum(sum);
    }
}

void LANES_NAME(tally_drawn)(const Tile *tile, int *restrict n_drawn) {
    const int n_rows = tile->n_rows;
    for (int64_t r = 0; tile->counts && r < tile->n_replicates; r++) {
        const uint8_t *restrict counts = tile->counts + r * tile->ld_counts;
        for (int i = 0; i < n_rows; i++)
            n_drawn[i] += counts[i] > 0;
    }
}

/* One logarithm serves a product of many counts; 255^100 is still a double. */
int LANES_NAME(tally_log_counts)(const uint8_t *counts, int n_rows, double *sum) {
    enum { FACTORS = 100 };
    const Span in_lanes = {0, n_rows - n_rows % LANES};
    Bits shifts = {0};
    for (int lane = 0; lane < LANES; lane++)
        shifts[lane] = 8 * (uint64_t)lane;
    Lanes logs = {0}, rest = lanes_of(1);
    FOR_PARTS (part, in_lanes, (int64_t)LANES * FACTORS) {
        Lanes product = lanes_of(1);
        for (int64_t i = part.first; i < part.first + part.count; i += LANES) {
            uint64_t bytes = 0;
            memcpy(&bytes, counts + i, LANES);
            product *= lanes_max(lanes_from_bits((bytes >> shifts) & UINT8_MAX), lanes_of(1));
        }
        logs += lanes_log(product);
    }
    for (int64_t i = in_lanes.count; i < n_rows; i++)
        rest[0] *= counts[i] + (counts[i] == 0);
    *sum = lanes_sum(logs + lanes_log(rest));
    int n_drawn = 0;
    for (int i = 0; i < n_rows; i++)
        n_drawn += counts[i] > 0;
    return n_drawn;
}
