#include "vector/tally.h"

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
