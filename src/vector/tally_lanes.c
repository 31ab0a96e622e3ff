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

/* Replicates and vectors of rows that are taken together, as their sums do not wait for each other.
 */
enum { AT_ONCE = 4, VECTORS = MAX_LANES / LANES };

// NOLINTBEGIN(bugprone-macro-parentheses): `k` and `v` are names
#define FOR_GROUP(k, v)                                                                            \
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < count; k++)                                    \
        _Pragma("GCC unroll 4") for (int64_t v = 0; v < VECTORS; v++)
// NOLINTEND(bugprone-macro-parentheses)

LANES_INLINE void find_shifts(Shifts shifts, int64_t first, int count, int row,
                              Lanes found[AT_ONCE][VECTORS]) {
    const double *at = shifts.values + row;
    FOR_GROUP (k, v)
        found[k][v] =
            shifts.weights ? lanes_of(0) : lanes_load(at + (first + k) * shifts.ld + v * LANES);
    for (int64_t j = 0; shifts.weights && j < shifts.n_weights; j++, at += shifts.ld)
        FOR_GROUP (k, v)
            found[k][v] +=
                lanes_load(at + v * LANES) * shifts.weights[(first + k) * shifts.n_weights + j];
}

LANES_INLINE void add_shifts(Tile tile, int64_t first, int count, Shifts shifts,
                             const double *errors, const double *shares, double *sums,
                             double *squares, double *influences) {
    Lanes influence[AT_ONCE] = {{0}}, found[AT_ONCE][VECTORS];
    for (int row = 0; row < tile.n_rows; row += MAX_LANES) {
        find_shifts(shifts, first, count, row, found);
#pragma GCC unroll 4
        for (int v = 0; v < VECTORS; v++) {
            const int i = row + v * (int)LANES;
            Lanes sum = lanes_load(sums + i), sum_squares = lanes_load(squares + i);
#pragma GCC unroll 4
            for (int k = 0; k < count; k++) {
                const Lanes shift = if_counted(&tile, first + k, i, found[k][v]);
                const Lanes error =
                    if_counted(&tile, first + k, i, found[k][v] + lanes_load(errors + i));
                sum += shift;
                sum_squares += shift * shift;
                influence[k] += lanes_load(shares + i) * error * error;
            }
            lanes_store(sums + i, sum);
            lanes_store(squares + i, sum_squares);
        }
    }
    for (int k = 0; k < count; k++)
        influences[first + k] += lanes_sum(influence[k]);
}

void LANES_NAME(tally_shifts)(const Tile *tile, Shifts shifts, const double *errors,
                              const double *shares, double *sums, double *squares,
                              double *influences) {
    int64_t r = 0;
    for (; r + AT_ONCE <= tile->n_replicates; r += AT_ONCE)
        add_shifts(*tile, r, AT_ONCE, shifts, errors, shares, sums, squares, influences);
    for (; r < tile->n_replicates; r++)
        add_shifts(*tile, r, 1, shifts, errors, shares, sums, squares, influences);
}

void LANES_NAME(tally_deduct)(const Tile *tile, const double *values, double *influences) {
    const int64_t last = tile->n_replicates - 1;
    for (int64_t first = 0; first <= last; first += AT_ONCE) {
        Lanes sums[AT_ONCE] = {{0}};
        for (int i = 0; i < tile->n_rows; i += LANES)
#pragma GCC unroll 4
            for (int k = 0; k < AT_ONCE; k++)
                sums[k] += if_counted(tile, MIN(first + k, last), i, lanes_load(values + i));
        for (int k = 0; k < AT_ONCE && first + k <= last; k++)
            influences[first + k] -= lanes_sum(sums[k]);
    }
}

/* Sums of bytes fill a vector best. */
void LANES_NAME(tally_drawn)(const Tile *tile, int *restrict n_drawn) {
    const Span all = {0, tile->counts ? tile->n_replicates : 0};
    const int n_rows = tile->n_rows;
    uint8_t sums[n_rows + 1];
    FOR_PARTS (part, all, UINT8_MAX) {
        memset(sums, 0, sizeof sums);
        for (int64_t r = part.first; r < part.first + part.count; r++)
            for (int i = 0; i < n_rows; i++)
                sums[i] += tile->counts[r * tile->ld_counts + i] > 0;
        for (int i = 0; i < n_rows; i++)
            n_drawn[i] += sums[i];
    }
}

/* One logarithm serves a product of many counts. That of three is an int, and 255^120 a double. */
int LANES_NAME(tally_log_counts)(const uint8_t *counts, int n_rows, double *sum) {
    enum { THIRD = 40 * LANES };
    const Span all = {0, n_rows};
    Lanes logs = {0};
    int n_drawn = 0;
    FOR_PARTS (part, all, (int64_t)3 * THIRD) {
        uint8_t padded[3 * THIRD];
        const uint8_t *own = counts + part.first;
        if (part.count < (int64_t)sizeof padded)
            own = memcpy(memset(padded, 0, sizeof padded), own, (size_t)part.count);
        double triples[THIRD];
        for (int i = 0; i < THIRD; i++) {
            const uint8_t a = own[i], b = own[THIRD + i], c = own[2 * THIRD + i];
            n_drawn += (uint8_t)((a > 0) + (b > 0) + (c > 0));
            triples[i] = (uint16_t)(MAX(a, 1) * MAX(b, 1)) * MAX(c, 1);
        }
        Lanes product = lanes_of(1);
        for (int i = 0; i < THIRD; i += 2 * LANES)
            product *= lanes_load(triples + i) * lanes_load(triples + i + LANES);
        logs += lanes_log(product);
    }
    *sum = lanes_sum(logs);
    return n_drawn;
}
