/* Bootstrap counts take few values, so among many rows most share their pattern of counts over a
 * few replicates with many others. Rows of one pattern are summed once and the sum is given to each
 * replicate, which costs about one pass for them all instead of one each. A job of Legendre degrees
 * 1 to 8 on 50,000 x 3, with 200 replicates, gains 2 times. */
#include "linalg/gram.h"

#include <math.h>

/* Each further replicate multiplies the patterns by about 4.3, and a pattern needs a dozen rows or
 * so to repay handing its sum out. */
int grams_at_once(int64_t n_rows) {
    const int best = (int)lround(log((double)n_rows / 16) / log(4.3));
    return MAX(1, MIN(best, MAX_GRAMS_AT_ONCE));
}

GramWork gram_work_new(Pool *pool, int order, const double *rows, int max_rows) {
    const int panel_rows = order < MIN_LONG_PANEL_ORDER ? GRAM_PANEL : LONG_GRAM_PANEL;
    return (GramWork){
        .order = order,
        .panel_rows = panel_rows,
        .rows = rows,
        .sorted = POOL_NEW(pool, uint64_t, max_rows),
        .keys = POOL_NEW(pool, uint16_t, max_rows),
        .buckets = POOL_NEW(pool, int, gram_bucket_count(grams_at_once(max_rows)) + 1),
        .panel = POOL_NEW(pool, double, (int64_t)panel_rows *(order + 3 * MAX_LANES)),
    };
}

void gram_accumulate(GramWork *work, int n_rows, const uint8_t *counts, int64_t ld_counts,
                     int n_grams, double *grams) {
    int first = LANES_PICK(gram_sort_rows)(work, n_rows, counts, ld_counts, n_grams);
    for (; first < n_rows; first += work->panel_rows)
        LANES_PICK(gram_add_panel)(work, first, n_rows, n_grams, grams);
}
