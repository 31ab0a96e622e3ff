/* Positive doubles order as their bits do. Each pass counts the weights of an interval into bins of
 * equally many bit patterns, and the bin that holds the middle becomes the next interval. */
#include "rows/median.h"

#include <string.h>

enum { WEIGHT_BINS = 1 << 16 };

typedef struct {
    int64_t count;
    double min, max;
} WeightBin;

static uint64_t bits_of(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static bool fill_bins(RowSource *source, RowBlock *block, WeightBin range, WeightBin *bins,
                      Error *error) {
    const uint64_t low = bits_of(range.min), width = (bits_of(range.max) - low) / WEIGHT_BINS + 1;
    memset(bins, 0, WEIGHT_BINS * sizeof *bins);
    for (int64_t first = 0; first < source->n_rows; first += block->capacity) {
        const Span span = {first, MIN(block->capacity, source->n_rows - first)};
        TRY(source->read(source, span, block, error));
        for (const double *weight = block->weights; weight < block->weights + span.count;
             weight++) {
            if (*weight < range.min || *weight > range.max)
                continue;
            WeightBin *bin = &bins[(bits_of(*weight) - low) / width];
            bin->min = bin->count++ == 0 ? *weight : MIN(bin->min, *weight);
            bin->max = MAX(bin->max, *weight);
        }
    }
    return true;
}

/* The bin of the weight with this rank, from 0. The rank becomes that within the bin. */
static const WeightBin *find_bin(const WeightBin *bin, int64_t *rank) {
    for (; *rank >= bin->count; bin++)
        *rank -= bin->count;
    return bin;
}

bool median_weight(RowSource *source, Survey *survey, double *median, Error *error) {
    const Moments all = survey->columns[survey->n_inputs + 1];
    WeightBin range = {.min = all.min, .max = all.max};
    WeightBin *bins =
        range.min < range.max ? POOL_NEW(&survey->pool, WeightBin, WEIGHT_BINS) : NULL;
    TRY(succeeded(pool_status(&survey->pool), error));
    int64_t lower_rank = (source->n_rows - 1) / 2, upper_rank = source->n_rows / 2;
    while (bins && range.min < range.max) {
        TRY(fill_bins(source, &survey->block, range, bins, error));
        const WeightBin *lower = find_bin(bins, &lower_rank), *upper = find_bin(bins, &upper_rank);
        range = *lower;
        if (lower != upper)
            range.min = range.max = (lower->max + upper->min) / 2;
    }
    *median = range.min;
    return true;
}
