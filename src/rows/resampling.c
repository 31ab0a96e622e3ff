#include "rows/resampling.h"

#include <math.h>
#include <string.h>

#include "rows/bootstrap.h"
#include "vector/random.h"

/* Every run of n_folds rows goes to different folds, in a random rotation. So the folds have equal
 * sizes, and each spans the file. */
static int64_t fold_turn(const Resampling *self, int64_t unit) {
    const uint64_t run = (uint64_t)(unit / self->n_folds);
    Random random = random_stream(self->seed, RANDOM_FOLDS, FULL_DATA, run);
    return (int64_t)(random_uniform(&random) * (double)self->n_folds);
}

static void fold_counts(const Resampling *self, int64_t fold, Span rows, uint8_t *counts) {
    for (int64_t row = rows.first, turn = 0; row < rows.first + rows.count; row++) {
        if (row == rows.first || row % self->n_folds == 0)
            turn = fold_turn(self, row);
        counts[row - rows.first] = (row + turn) % self->n_folds != fold;
    }
}

int64_t resampling_fold(const Resampling *self, int64_t row) {
    const int64_t unit = self->groups ? self->groups[row] : row;
    return (unit + fold_turn(self, unit)) % self->n_folds;
}

/* A unit is a row, or a whole group of rows. */
static void unit_counts(const Resampling *self, int64_t n_units, int64_t replicate, Span rows,
                        uint8_t *counts) {
    if (replicate < FULL_DATA)
        fold_counts(self, fold_set(replicate), rows, counts);
    else
        bootstrap_counts(self->seed, replicate, n_units, rows, counts);
}

static uint8_t poisson_count(const Resampling *self, int64_t replicate, int64_t group) {
    Random random = random_stream(self->seed, RANDOM_DRAWS, replicate, (uint64_t)group);
    uint8_t count = 0;
    for (double product = random_uniform(&random); product > exp(-1); count++)
        product *= random_uniform(&random);
    return count;
}

/* The rows of a span may belong to any groups. With few groups, all their counts are drawn at once.
 * With many, the multinomial counts are nearly independent, so each is drawn from a Poisson
 * distribution with mean 1. */
static void group_counts(const Resampling *self, int64_t replicate, Span rows, uint8_t *counts) {
    enum { FEW_GROUPS = 1024 };
    uint8_t all[FEW_GROUPS] = {0};
    const int32_t *groups = self->groups + rows.first;
    if (self->n_groups <= FEW_GROUPS)
        unit_counts(self, self->n_groups, replicate, (Span){0, self->n_groups}, all);
    for (int64_t i = 0; i < rows.count; i++) {
        if (self->n_groups <= FEW_GROUPS)
            counts[i] = all[groups[i]];
        else if (i > 0 && groups[i] == groups[i - 1])
            counts[i] = counts[i - 1];
        else if (replicate > FULL_DATA)
            counts[i] = poisson_count(self, replicate, groups[i]);
        else
            unit_counts(self, self->n_groups, replicate, (Span){groups[i], 1}, &counts[i]);
    }
}

static void draw_counts(const Resampling *self, int64_t replicate, Span rows, uint8_t *counts) {
    if (self->groups)
        group_counts(self, replicate, rows, counts);
    else
        unit_counts(self, self->n_rows, replicate, rows, counts);
}

CountMemo count_memo_new(Pool *pool, int64_t n_rows, int64_t n_replicates, int64_t max_bytes) {
    const int64_t n_blocks = divide_up(n_rows, BOOTSTRAP_BLOCK);
    const int64_t n = MAX(MIN(n_replicates, max_bytes / (n_rows + n_blocks)), 0);
    return (CountMemo){n, POOL_NEW(pool, uint8_t, n * n_rows), POOL_NEW(pool, bool, n *n_blocks)};
}

void resampling_counts(const Resampling *self, int64_t replicate, Span rows, uint8_t *counts) {
    if (replicate <= FULL_DATA || replicate >= self->memo.n_replicates) {
        draw_counts(self, replicate, rows, counts);
        return;
    }
    uint8_t *kept = self->memo.counts + replicate * self->n_rows;
    const int64_t first = rows.first / BOOTSTRAP_BLOCK, start = first * BOOTSTRAP_BLOCK;
    const int64_t n_blocks = divide_up(rows.first + rows.count, BOOTSTRAP_BLOCK) - first;
    bool *known = self->memo.known + replicate * divide_up(self->n_rows, BOOTSTRAP_BLOCK) + first;
    if (memchr(known, false, (size_t)n_blocks)) {
        const Span whole = span_part((Span){0, self->n_rows}, start, n_blocks * BOOTSTRAP_BLOCK);
        draw_counts(self, replicate, whole, kept + start);
        memset(known, true, (size_t)n_blocks);
    }
    memcpy(counts, kept + rows.first, (size_t)rows.count);
}

/* A sample takes a random row from each stretch, since evenly spaced rows could keep step with a
 * pattern in the file. */
int64_t row_set_row(const RowSet *set, int64_t i) {
    i = row_set_place(set, i);
    if (set->n_sampled == 0)
        return i;
    const int64_t run = set->in_pairs ? 2 : 1, number = i / run;
    const double stretch = (double)(run * set->source->n_rows) / (double)set->n_sampled;
    const int64_t first = (int64_t)((double)number * stretch),
                  end = MIN((int64_t)((double)(number + 1) * stretch), set->source->n_rows);
    Random random = random_stream(0, RANDOM_SAMPLE, FULL_DATA, (uint64_t)number);
    return first + (int64_t)(random_uniform(&random) * (double)(end - first - run + 1)) + i % run;
}

void row_set_counts(const RowSet *set, int64_t replicate, Span rows, uint8_t *counts) {
    enum { WINDOW = 16 * BOOTSTRAP_BLOCK }; /* as quick as a few single rows */
    if (!row_set_is_sample(set)) {
        resampling_counts(&set->resampling, replicate, rows, counts);
        return;
    }
    const Span all = {0, set->source->n_rows};
    const int64_t size = all.count < 256 * row_set_all(set).count ? WINDOW : 2;
    uint8_t drawn[WINDOW] = {0};
    Span window = {0};
    for (int64_t i = 0; i < rows.count; i++) {
        const int64_t row = row_set_row(set, rows.first + i);
        if (row >= window.first + window.count)
            resampling_counts(&set->resampling, replicate, window = span_part(all, row, size),
                              drawn);
        counts[i] = drawn[row - window.first];
    }
}

static bool read_sample(const RowSet *set, Span rows, const RowBlock *block, Error *error) {
    for (int64_t i = 0; i < rows.count; i++) {
        RowBlock one = {block->capacity, block->x + i, block->t + i, block->weights + i};
        TRY(set->source->read(set->source, (Span){row_set_row(set, rows.first + i), 1}, &one,
                              error));
    }
    return true;
}

bool row_set_read(const RowSet *set, Span rows, RowBlock *block, Error *error) {
    const Resampling *resampling = &set->resampling;
    if (row_set_is_sample(set)) {
        TRY(read_sample(set, rows, block, error));
    } else if (set->replicate > FULL_DATA && resampling->generator) {
        GeneratedRows fresh =
            generated_rows(resampling->generator, resampling->seed, set->replicate);
        TRY(fresh.source.read(&fresh.source, rows, block, error));
    } else {
        TRY(set->source->read(set->source, rows, block, error));
    }
    for (int i = 0; set->origin != 0 && i < rows.count; i++)
        block->t[i] -= set->origin;
    if (row_set_has_counts(set)) {
        uint8_t counts[MAX_READ_ROWS] = {0};
        row_set_counts(set, set->replicate, rows, counts);
        for (int i = 0; i < rows.count; i++)
            block->weights[i] *= counts[i];
    }
    return true;
}
