/* The sets of rows that a job fits, and the one reader of them. A set is the full data, or a
 * replicate: for a file, the same rows under bootstrap counts; for a generator, fresh rows. */
#pragma once

#include "rows/dataset.h"

typedef struct {
    uint64_t seed;
    int64_t n_rows;
    const Generator *generator; /* NULL unless replicates are fresh */
} Resampling;

/* How often each of these rows is in a replicate that is not fresh. A pure function. */
void resampling_counts(const Resampling *self, int64_t replicate, Span rows, uint8_t *counts);

typedef struct {
    RowSource *source;
    bool weighted; /* whether the source's weights may differ from 1 */
    double origin; /* is taken off every target */
    Resampling resampling;
    int64_t replicate; /* or FULL_DATA */
} RowSet;

static inline bool row_set_has_counts(const RowSet *set) {
    return set->replicate != FULL_DATA && !set->resampling.generator;
}

static inline Span row_set_all(const RowSet *set) {
    return (Span){0, set->source->n_rows};
}

enum { MAX_READ_ROWS = 1024 };

/* Up to MAX_READ_ROWS rows. A row's weight is its own times its count, so 0 if it is absent. */
bool row_set_read(const RowSet *set, Span rows, RowBlock *block, Error *error);
