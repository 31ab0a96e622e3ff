/* Q'CQ of linalg/whitening.h, summed over a job's rows for a few replicates at a time. */
#pragma once

#include "linalg/gram.h"
#include "linalg/whitening.h"
#include "stage/costs.h"

typedef struct {
    RowSet rows;
    RowStream *stream;
    Whitening whitening;
    int chunk_rows;
    Span loaded;         /* the rows now in q */
    double *q;           /* [chunk_rows] rows of Q */
    double *log_weights; /* [chunk_rows] */
    uint8_t *counts;     /* [MAX_GRAMS_AT_ONCE][chunk_rows] */
    GramWork gram_work;
    double *grams, *n_present, *sum_log_weights; /* for each replicate of the last sum */
} WhitenedGrams;

/* Rows of Q that are held at once. More of them share a pattern, but they leave the cache. */
int whitened_chunk_rows(int order, int64_t n_rows);

/* The most replicates whose Gram matrices should be held at once. */
int64_t whitened_max_replicates(int order);

/* For sums of up to `capacity` replicates; with 0, it is the whitening alone. This only allocates:
 * check the pool, and start the whitening. */
WhitenedGrams whitened_grams_new(Pool *pool, const Job *job, RowStream *stream, int order,
                                 int64_t capacity);

/* Q'CQ over these rows, for each of these replicates. */
bool whitened_grams_sum(WhitenedGrams *self, Span rows, Span replicates, Error *error);

/* Copies out the last sum of its i-th replicate, as whitening_factors takes it. */
void whitened_grams_get(const WhitenedGrams *self, int64_t i, Factor *gram);
