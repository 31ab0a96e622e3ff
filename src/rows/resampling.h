/* The sets of rows that a job fits, and the one reader of them. A set is the full data; a fold,
 * which is the same rows less those that it holds out; or a replicate: for a file the same rows
 * under bootstrap counts, and for a generator fresh rows. */
#pragma once

#include "rows/generator.h"

#define PRESENT_SHARE 0.632 /* of the rows, in a bootstrap draw */

/* The counts of the first replicates, kept as they are drawn, since every design needs the same.
 * For one thread at a time. A job of 18 small Gaussian bases on 100,000 rows, with 500 replicates,
 * gains 1.7 times on one rank. */
typedef struct {
    int64_t n_replicates;
    uint8_t *counts; /* [replicate][row] */
    bool *known;     /* [replicate][block of rows] */
} CountMemo;

/* Has room for as many of the replicates as fit in the given bytes. */
CountMemo count_memo_new(Pool *pool, int64_t n_rows, int64_t n_replicates, int64_t max_bytes);

typedef struct {
    uint64_t seed;
    int64_t n_rows;
    const Generator *generator; /* NULL unless replicates are fresh */
    int64_t n_folds;
    const int32_t *groups; /* as in Dataset: groups are drawn and held out whole; or NULL */
    int64_t n_groups;
    bool groups_are_levels; /* of a random intercept, which is this input: */
    int level_input;
    CountMemo memo;
} Resampling;

/* Folds are numbered as sets below FULL_DATA. */
static inline int64_t fold_set(int64_t fold) {
    return FULL_DATA - 1 - fold;
}

/* The fold that holds a row out. */
int64_t resampling_fold(const Resampling *self, int64_t row);

/* How often each of these rows is in a set, which must not be a generator's fresh rows. The same
 * arguments always give the same counts. */
void resampling_counts(const Resampling *self, int64_t replicate, Span rows, uint8_t *counts);

typedef struct {
    RowSource *source;
    bool weighted; /* whether the source's weights may differ from 1 */
    double origin; /* is taken off every target */
    Resampling resampling;
    int64_t replicate; /* or FULL_DATA, or a fold_set */
    int64_t n_sampled; /* 0 for all rows */
    bool in_pairs;     /* the sample takes two consecutive rows at a time, and n_sampled is even */
    int64_t stride;    /* if it is over 1, only every so many pairs of all those are taken */
} RowSet;

/* All of a source's rows, as they are. */
static inline RowSet row_set_of(RowSource *source) {
    return (RowSet){source, true, .replicate = FULL_DATA};
}

static inline bool row_set_has_counts(const RowSet *set) {
    return set->replicate < FULL_DATA || (set->replicate > FULL_DATA && !set->resampling.generator);
}

static inline bool row_set_is_sample(const RowSet *set) {
    return set->n_sampled > 0 || set->stride > 1;
}

static inline Span row_set_all(const RowSet *set) {
    const int64_t n = set->n_sampled > 0 ? set->n_sampled : set->source->n_rows;
    return (Span){0, set->stride > 1 ? 2 * divide_up(n / 2, set->stride) : n};
}

/* The longest array over rows that may be sent or saved. */
enum { MAX_SAMPLE_ROWS = 20000 };

/* A fixed sample of at most so many rows of the full data, one from each equal stretch of it. */
static inline RowSet row_set_sample(RowSet set, int64_t n_rows) {
    set.n_sampled = n_rows < set.source->n_rows ? n_rows : 0;
    return set;
}

/* A part of the set, of about so many rows at most. */
static inline RowSet row_set_thinned(RowSet set, double n_rows) {
    set.stride = (int64_t)ceil((double)row_set_all(&set).count / n_rows);
    return set;
}

/* Where the set's i-th row was before it was thinned. */
static inline int64_t row_set_place(const RowSet *set, int64_t i) {
    return set->stride > 1 ? i / 2 * 2 * set->stride + i % 2 : i;
}

/* Which row of its source the set's i-th is. */
int64_t row_set_row(const RowSet *set, int64_t i);

/* As resampling_counts, for rows of the set. */
void row_set_counts(const RowSet *set, int64_t replicate, Span rows, uint8_t *counts);

enum { MAX_READ_ROWS = 1024 };

/* Up to MAX_READ_ROWS rows. A row's weight is its own times its count, so 0 if it is absent. */
bool row_set_read(const RowSet *set, Span rows, RowBlock *block, Error *error);
