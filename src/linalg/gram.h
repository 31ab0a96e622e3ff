/* Gram matrices of one set of rows under several sets of small whole-number weights at once. */
#pragma once

#include "base/numbers.h"
#include "base/pool.h"
#include "vector/dispatch.h"

/* Rows are sorted by a key with one digit for each replicate's count, in base GRAM_DIGITS. */
enum { MAX_GRAMS_AT_ONCE = 6, GRAM_DIGITS = 6 };

/* Rows that are summed at a time. Gram matrices too large for the cache take the long panel, so
 * that they are read from memory less often. A linear job of 20,000 x 1,500, with 36 replicates,
 * gains 1.46 times by that. */
enum { GRAM_PANEL = 128, LONG_GRAM_PANEL = 384, MIN_LONG_PANEL_ORDER = 200 };

/* The leading dimension of rows and Gram matrices alike. */
static inline int gram_stride(int order) {
    return (int)round_up(order, MAX_LANES);
}

static inline int gram_bucket_count(int n_grams) {
    int count = 1;
    for (int g = 0; g < n_grams; g++)
        count *= GRAM_DIGITS;
    return count;
}

typedef struct {
    int order, panel_rows;
    const double *rows; /* row-major, padded with zeros to gram_stride */
    uint64_t *sorted;   /* each row's counts, one a byte, and above them its number */
    uint16_t *keys;
    int *buckets;
    double *panel;
} GramWork;

/* How many Gram matrices are best made in one pass over this many rows. */
int grams_at_once(int64_t n_rows);

/* For up to max_rows <= 65,536 rows, which the caller keeps at `rows`. */
GramWork gram_work_new(Pool *pool, int order, const double *rows, int max_rows);

/* For each g below n_grams, at most grams_at_once(max_rows), adds the sum over i of
 * counts[g * ld_counts + i] row_i row_i' to the upper triangle of grams[g], which are gram_stride
 * squared values each. Leaves rubbish below the diagonal. */
void gram_accumulate(GramWork *work, int n_rows, const uint8_t *counts, int64_t ld_counts,
                     int n_grams, double *grams);

/* Its kernels. The first sorts the rows by pattern, and returns how many are in no replicate; they
 * come first. The second takes a panel of the rows from sorted[first] to sorted[end]. */
LANES_DECLARE(int, gram_sort_rows,
              (GramWork * work, int n_rows, const uint8_t *counts, int64_t ld_counts, int n_grams));
LANES_DECLARE(void, gram_add_panel,
              (const GramWork *work, int first, int end, int n_grams, double *grams));
