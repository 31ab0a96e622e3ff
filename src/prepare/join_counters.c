#include "prepare/join_counters.h"

#include <stdlib.h>

#include "prepare/groups.h"
#include "prepare/joins.h"

typedef struct {
    int64_t n_rows, n_sets, n_inputs;
    int32_t *sets;         /* [n_rows] */
    int32_t *sizes;        /* [n_sets] */
    double *firsts, *sums; /* [set][input] its first row, and the sum of the rows less that */
    double *squares;       /* [input] the same of their squares, over all sets */
} JoinedSets;

static bool sum_sets(JoinedSets *self, LoadedRows *rows, Error *error) {
    RowBlock *block = &rows->survey.block;
    FOR_PARTS (span, ((Span){0, self->n_rows}), block->capacity) {
        TRY(rows->source->read(rows->source, span, block, error));
        for (int64_t i = 0; i < span.count; i++) {
            const int64_t set = self->sets[span.first + i];
            const bool is_first = self->sizes[set]++ == 0;
            for (int64_t d = 0, at = set * self->n_inputs; d < self->n_inputs; d++, at++) {
                const double x = block->x[d * block->capacity + i];
                self->firsts[at] = is_first ? x : self->firsts[at];
                self->sums[at] += x - self->firsts[at];
                self->squares[d] += square(x - self->firsts[at]);
            }
        }
    }
    return true;
}

/* Fisher's ratio of the variances between and within the sets is within 2 sds of 1. */
static bool is_alike_in_all_sets(const JoinedSets *self, const Moments *whole, int64_t input) {
    double within = self->squares[input];
    for (int64_t set = 0; set < self->n_sets; set++)
        within -= square(self->sums[set * self->n_inputs + input]) / self->sizes[set];
    const double n_between = (double)self->n_sets - 1,
                 n_within = (double)(self->n_rows - self->n_sets);
    return (whole->squares - within) / n_between <
           within / n_within * (1 + 2 * sqrt(2 / n_between + 2 / n_within));
}

static int by_value(const void *left, const void *right) {
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* By the inputs that are constant within them. `hashes` is [n_sets] of zeros. */
static bool sets_are_distinct(const JoinedSets *self, uint64_t *hashes) {
    for (int64_t set = 0; set < self->n_sets; set++)
        for (int64_t d = 0; d < self->n_inputs; d++)
            if (self->squares[d] == 0)
                hashes[set] = hash_value(hashes[set], self->firsts[set * self->n_inputs + d]);
    qsort(hashes, self->n_sets, sizeof *hashes, by_value);
    for (int64_t set = 1; set < self->n_sets; set++)
        TRY(hashes[set] != hashes[set - 1]);
    return true;
}

bool join_counters_find(LoadedRows *rows, bool *is_counter, Error *error) {
    if (!joins_are_sought(rows->source))
        return true;
    LOCAL_POOL pool = {0};
    const int64_t n_rows = rows->source->n_rows, n_inputs = rows->source->n_inputs;
    JoinedSets self = {n_rows, n_rows, n_inputs, .sets = POOL_NEW(&pool, int32_t, n_rows)};
    TRY(succeeded(pool_status(&pool), error));
    for (int32_t row = 0; row < n_rows; row++)
        self.sets[row] = row;
    TRY(joins_unite(rows, FEWEST_GROUPS, self.sets, &self.n_sets, error));
    if (4 * self.n_sets > 3 * n_rows)
        return true;
    self.sizes = POOL_NEW(&pool, int32_t, self.n_sets);
    self.firsts = POOL_NEW(&pool, double, self.n_sets *n_inputs);
    self.sums = POOL_NEW(&pool, double, self.n_sets *n_inputs);
    self.squares = POOL_NEW(&pool, double, n_inputs);
    uint64_t *hashes = POOL_NEW(&pool, uint64_t, self.n_sets);
    TRY(succeeded(pool_status(&pool), error) && sum_sets(&self, rows, error));
    bool are_counters = sets_are_distinct(&self, hashes);
    for (int64_t d = 0; d < n_inputs; d++)
        are_counters &=
            self.squares[d] == 0 || is_alike_in_all_sets(&self, &rows->survey.columns[d], d);
    for (int64_t d = 0; d < n_inputs; d++)
        is_counter[d] = are_counters && self.squares[d] > 0;
    return true;
}
