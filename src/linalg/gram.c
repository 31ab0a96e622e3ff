/* Bootstrap counts take few values, so among many rows most share their pattern of counts over a
 * few replicates with many others. Rows of one pattern are summed once and the sum is given to each
 * replicate, which costs about one pass for them all instead of one each. */
#include "linalg/gram.h"

#include <math.h>
#include <string.h>

static int bucket_count(int n_grams) {
    int count = 1;
    for (int g = 0; g < n_grams; g++)
        count *= GRAM_DIGITS;
    return count;
}

/* Each further replicate multiplies the patterns by about 4.3, and a pattern needs a dozen rows or
 * so to repay handing its sum out. */
int grams_at_once(int64_t n_rows) {
    const int best = (int)lround(log((double)n_rows / 16) / log(4.3));
    return MAX(1, MIN(best, MAX_GRAMS_AT_ONCE));
}

GramWork gram_work_new(Pool *pool, int order, const double *rows, int max_rows) {
    return (GramWork){
        .order = order,
        .rows = rows,
        .patterns = POOL_NEW(pool, uint64_t, max_rows),
        .keys = POOL_NEW(pool, int, max_rows),
        .sorted = POOL_NEW(pool, int, max_rows),
        .buckets = POOL_NEW(pool, int, bucket_count(grams_at_once(max_rows)) + 1),
        .panel = POOL_NEW(pool, double, (int64_t)GRAM_PANEL *(order + 3 * MAX_LANES)),
    };
}

/* A counting sort. Rare large counts share the last digit, which only costs a little speed. Returns
 * how many rows are in no replicate; they come first. */
static int sort_by_pattern(GramWork *work, int n_rows, const uint8_t *counts, int64_t ld_counts,
                           int n_grams) {
    uint64_t *restrict patterns = work->patterns;
    int *restrict keys = work->keys, *restrict starts = work->buckets;
    const int n_buckets = bucket_count(n_grams);
    memset(patterns, 0, sizeof *patterns * n_rows);
    memset(keys, 0, sizeof *keys * n_rows);
    memset(starts, 0, sizeof *starts * (n_buckets + 1));
    for (int g = 0; g < n_grams; g++, counts += ld_counts)
        for (int i = 0; i < n_rows; i++) {
            patterns[i] |= (uint64_t)counts[i] << 8 * g;
            keys[i] = keys[i] * GRAM_DIGITS + MIN(counts[i], GRAM_DIGITS - 1);
        }
    for (int i = 0; i < n_rows; i++)
        starts[keys[i] + 1]++;
    for (int bucket = 1; bucket < n_buckets; bucket++)
        starts[bucket] += starts[bucket - 1];
    for (int i = 0; i < n_rows; i++)
        work->sorted[starts[keys[i]]++] = i;
    return starts[0];
}

void gram_accumulate(GramWork *work, int n_rows, const uint8_t *counts, int64_t ld_counts,
                     int n_grams, double *grams) {
    int first = sort_by_pattern(work, n_rows, counts, ld_counts, n_grams);
    for (; first < n_rows; first += GRAM_PANEL)
        LANES_PICK(gram_add_panel)(work, first, n_rows, n_grams, grams);
}
