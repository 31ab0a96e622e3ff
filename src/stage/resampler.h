/* The bootstrap shortcut of linalg/whitening.h, run over a job's rows for a few replicates at a
 * time.
 */
#pragma once

#include "linalg/gram.h"
#include "linalg/whitening.h"
#include "rows/reader.h"

typedef struct {
    const Job *job;
    RowStream *stream;
    Reweighting reweighting;
    int chunk_rows;
    Span loaded;         /* the rows now in q */
    double *q;           /* [chunk_rows] rows of Q */
    double *log_weights; /* [chunk_rows] */
    double log_counts[UINT8_MAX + 1];
    uint8_t *counts; /* [MAX_GRAMS_AT_ONCE][chunk_rows] */
    GramWork gram_work;
    double *grams, *n_present, *sum_log_weights; /* for each replicate of the last sum */
} Resampler;

/* Rows of Q that are held at once. More of them share a pattern, but they leave the cache. */
int resampler_chunk_rows(int order, int64_t n_rows);

/* The most replicates whose Gram matrices should be held at once. */
int64_t resampler_max_replicates(int order);

/* For sums of up to `capacity` replicates. `packed` is the design's factor. */
bool resampler_create(Pool *pool, const Job *job, RowStream *stream, const double *packed,
                      int64_t capacity, Resampler *self, Error *error);

/* Q'CQ over these rows, for each of these replicates. */
bool resampler_sum(Resampler *self, Span rows, Span replicates, Error *error);

/* Copies out the last sum of its i-th replicate, as reweighting_factors takes it. */
void resampler_gram(const Resampler *self, int64_t i, Factor *gram);
