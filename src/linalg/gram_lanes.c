/* The inner loop of the bootstrap. A tile of the running sum S of row row' stays in registers.
 * Summing by parts, replicate g's Gram matrix is the sum of (c - c') S over the places where its
 * count changes from c to c', so a tile is written out only there. dsyrk would need a call, and a
 * pass over the whole matrix, for every pattern. */
#include "linalg/gram.h"

#include "vector/lanes.h"

enum { TILE_COLS = 4, TILE_VECTORS = LANES == 2 ? 2 : 3, STRIP = TILE_VECTORS * LANES };
enum { BAND = 96 }; /* columns of the panel that stay in the second cache; whole strips */
enum { ROW_SHIFT = 8 * MAX_GRAMS_AT_ONCE };
enum { ROWS_AHEAD = 16 }; /* sorted rows lie all over memory, so they are fetched early */

/* A counting sort. Rare large counts share the last digit, which only costs a little speed. */
int LANES_NAME(gram_sort_rows)(GramWork *work, int n_rows, const uint8_t *restrict counts,
                               int64_t ld_counts, int n_grams) {
    uint16_t *restrict keys = work->keys;
    int *restrict starts = work->buckets;
    const int n_buckets = gram_bucket_count(n_grams);
    memset(keys, 0, sizeof *keys * n_rows);
    memset(starts, 0, sizeof *starts * (n_buckets + 1));
    for (int g = 0; g < n_grams; g++)
        for (int i = 0; i < n_rows; i++)
            keys[i] = keys[i] * GRAM_DIGITS + MIN(counts[g * ld_counts + i], GRAM_DIGITS - 1);
    for (int i = 0; i < n_rows; i++)
        starts[keys[i] + 1]++;
    for (int bucket = 1; bucket < n_buckets; bucket++)
        starts[bucket] += starts[bucket - 1];
    uint64_t *restrict sorted = work->sorted, entries[GRAM_PANEL];
    for (int first = 0; first < n_rows; first += GRAM_PANEL) {
        const int n = MIN(GRAM_PANEL, n_rows - first);
        for (int i = 0; i < n; i++)
            entries[i] = (uint64_t)(first + i) << ROW_SHIFT;
        for (int g = 0; g < n_grams; g++)
            for (int i = 0; i < n; i++)
                entries[i] |= (uint64_t)counts[g * ld_counts + first + i] << 8 * g;
        for (int i = 0; i < n; i++)
            sorted[starts[keys[first + i]]++] = entries[i];
    }
    return starts[0];
}

/* After `end` rows of the panel, add `change` times the running sum to the matrix at `gram`. */
typedef struct {
    int64_t end;
    double change, *gram;
} Event;

/* Without branches, since no processor could foresee where a pattern ends. */
static int list_events(const uint64_t *sorted, int n_rows, int n_grams, double *grams,
                       int64_t stride, Event *events) {
    int ends[LONG_GRAM_PANEL], n_ends = 0, n_events = 0;
    for (int i = 1; i < n_rows; i++) {
        ends[n_ends] = i;
        n_ends += (sorted[i] ^ sorted[i - 1]) << (64 - ROW_SHIFT) != 0;
    }
    ends[n_ends++] = n_rows;
    for (int k = 0; k < n_ends; k++) {
        uint64_t here = sorted[ends[k] - 1], next = k + 1 < n_ends ? sorted[ends[k]] : 0;
        for (int g = 0; g < n_grams; g++, here >>= 8, next >>= 8) {
            const int change = (uint8_t)here - (uint8_t)next;
            events[n_events] = (Event){ends[k], change, grams + g * stride * stride};
            n_events += change != 0;
        }
    }
    return n_events;
}

/* The panel holds strips of STRIP columns, each row-major, so that a strip stays in the cache. */
static void pack_panel(const GramWork *work, const uint64_t *sorted, int n_rows, int n_left) {
    const int64_t stride = gram_stride(work->order), width = round_up(work->order, TILE_COLS);
    const int64_t height = work->panel_rows;
    const double *rows = work->rows;
    double *panel = work->panel;
    for (int64_t i = 0; i < n_rows; i++) {
        const double *row = rows + (sorted[i] >> ROW_SHIFT) * stride;
        double *to = panel + i * STRIP;
        const double *ahead =
            rows + (sorted[MIN(i + ROWS_AHEAD, n_left - 1)] >> ROW_SHIFT) * stride;
        for (int64_t j = 0; height == GRAM_PANEL && j < stride; j += MAX_LANES)
            __builtin_prefetch(ahead + j, 0, 2);
        int64_t j = 0;
        for (; j + STRIP <= width; j += STRIP, to += STRIP * height) {
#pragma GCC unroll 3
            for (int64_t k = 0; k < STRIP; k += LANES)
                lanes_store(to + k, lanes_load(row + j + k));
        }
#pragma GCC unroll 3
        for (int64_t k = 0; k < STRIP; k += LANES)
            if (j + k < width)
                lanes_store(to + k, lanes_load(row + j + k));
    }
}

LANES_INLINE void add_tile(const double *strip, const double *columns, const Event *events,
                           int n_events, int64_t offset, int64_t stride, int n_vectors) {
    Lanes sum[TILE_COLS][TILE_VECTORS] = {{{0}}};
    int64_t at = 0;
    for (const Event *event = events; event < events + n_events; event++) {
        for (; at < event->end * STRIP; at += STRIP)
#pragma GCC unroll 4
            for (int j = 0; j < TILE_COLS; j++)
#pragma GCC unroll 3
                for (int64_t v = 0; v < n_vectors; v++)
                    sum[j][v] += columns[at + j] * lanes_load(strip + at + v * LANES);
        double *tile = event->gram + offset;
        const Lanes change = lanes_of(event->change);
#pragma GCC unroll 4
        for (int j = 0; j < TILE_COLS; j++, tile += stride)
#pragma GCC unroll 3
            for (int64_t v = 0; v < n_vectors; v++)
                lanes_store(tile + v * LANES, lanes_load(tile + v * LANES) + change * sum[j][v]);
    }
}

/* At a large order it is the Gram matrices that miss the cache, and not the rows. */
LANES_INLINE void prefetch_tile(const double *grams, int n_grams, int64_t stride) {
    for (int64_t g = 0; g < n_grams; g++)
        for (int64_t j = 0; j < TILE_COLS; j++)
            for (int i = 0; i < STRIP; i += MAX_LANES)
                __builtin_prefetch(grams + (g * stride + j) * stride + i, 1, 2);
}

void LANES_NAME(gram_add_panel)(const GramWork *work, int first, int end, int n_grams,
                                double *grams) {
    Event events[LONG_GRAM_PANEL * MAX_GRAMS_AT_ONCE + 1];
    const int height = work->panel_rows, n_rows = MIN(height, end - first), order = work->order;
    const bool is_long = height == LONG_GRAM_PANEL;
    const int64_t stride = gram_stride(order), band = is_long ? BAND : STRIP;
    const int n_events = list_events(work->sorted + first, n_rows, n_grams, grams, stride, events);
    pack_panel(work, work->sorted + first, n_rows, end - first);
    for (int64_t top = 0; top < order; top += band)
        for (int64_t j = top - top % TILE_COLS; j < order; j += TILE_COLS) {
            const double *columns = work->panel + (j - j % STRIP) * height + j % STRIP;
            for (int64_t i = top; i < MIN(top + band, j + TILE_COLS); i += STRIP) {
                const double *strip = work->panel + i * height;
                const int64_t n_vectors = divide_up(j + TILE_COLS - i, LANES), at = j * stride + i;
                if (is_long && j + 2 * TILE_COLS <= order)
                    prefetch_tile(grams + at + TILE_COLS * stride, n_grams, stride);
                if (n_vectors >= TILE_VECTORS)
                    add_tile(strip, columns, events, n_events, at, stride, TILE_VECTORS);
                else if (n_vectors == 2)
                    add_tile(strip, columns, events, n_events, at, stride, 2);
                else
                    add_tile(strip, columns, events, n_events, at, stride, 1);
            }
        }
}
