#include "stage/pass/whitened_grams.h"

#include <math.h>
#include <string.h>

#include "vector/tally.h"

enum { CHUNK_BYTES = 32 << 20, MAX_CHUNK_ROWS = 32768, GRAMS_BYTES = 48 << 20 };

int whitened_chunk_rows(int order, int64_t n_rows) {
    /* To hold all of Q, and so make it only once, is worth as much memory as the Gram matrices. */
    if (n_rows <= (int64_t)MAX_GRAMS_AT_ONCE * order + order)
        return (int)MIN(n_rows, MAX_CHUNK_ROWS);
    const int64_t fitting = CHUNK_BYTES / ((int64_t)sizeof(double) * gram_stride(order));
    const int64_t most = MIN(round_up(fitting + 1, MAX_READ_ROWS), MAX_CHUNK_ROWS);
    const int64_t even = divide_up(n_rows, divide_up(n_rows, most));
    return (int)MIN(round_up(even, row_stream_capacity(order)), n_rows);
}

int64_t whitened_max_replicates(int order) {
    const int64_t stride = gram_stride(order);
    const int64_t bytes = (int64_t)sizeof(double) * stride * stride;
    /* Where few fit, making Q for so few is most of the work, which is worth more memory. */
    return MAX(MAX(2, GRAMS_BYTES / bytes), MIN(MAX_GRAMS_AT_ONCE, 4 * GRAMS_BYTES / bytes));
}

WhitenedGrams whitened_grams_new(Pool *pool, const Job *job, RowStream *stream, int order,
                                 int64_t capacity) {
    const int64_t stride = gram_stride(order);
    const int rows = capacity > 0 ? whitened_chunk_rows(order, job->dataset.train->n_rows) : 1;
    WhitenedGrams self = {
        .rows = job_rows(job, FULL_DATA),
        .stream = stream,
        .whitening = whitening_new(pool, order),
        .chunk_rows = rows,
        .q = POOL_NEW(pool, double, rows *stride),
        .log_weights = POOL_NEW(pool, double, rows),
        .counts = POOL_NEW(pool, uint8_t, (int64_t)MAX_GRAMS_AT_ONCE * rows),
        .grams = POOL_NEW(pool, double, capacity *stride *stride),
        .n_present = POOL_NEW(pool, double, capacity),
        .sum_log_weights = POOL_NEW(pool, double, capacity),
    };
    self.gram_work = gram_work_new(pool, order, self.q, rows);
    return self;
}

static bool load_chunk(WhitenedGrams *self, Span chunk, Error *error) {
    if (self->loaded.first == chunk.first && self->loaded.count == chunk.count)
        return true;
    RowStream *stream = self->stream;
    const int stride = gram_stride(stream->order);
    FOR_PARTS (block, chunk, stream->capacity) {
        const int64_t at = block.first - chunk.first;
        TRY(row_stream_read(stream, &self->rows, block, error));
        int n = (int)block.count;
        for (int i = 0; stream->weighted && i < n; i++)
            self->log_weights[at + i] = log(stream->block.weights[i]);
        row_stream_weigh(stream, &n);
        whitening_apply(&self->whitening, stream->matrix, n, stream->ld, self->q + at * stride,
                        stride);
    }
    self->loaded = chunk;
    return true;
}

static void add_totals(WhitenedGrams *self, const uint8_t *counts, int n_rows, int64_t slot) {
    double sum = 0;
    self->n_present[slot] += LANES_PICK(tally_log_counts)(counts, n_rows, &sum);
    for (int i = 0; self->stream->weighted && i < n_rows; i++)
        sum += (counts[i] > 0) * self->log_weights[i];
    self->sum_log_weights[slot] += sum;
}

static void add_chunk(WhitenedGrams *self, Span chunk, Span replicates) {
    const int64_t stride = gram_stride(self->stream->order), at_once = grams_at_once(chunk.count);
    for (int64_t first = 0; first < replicates.count; first += at_once) {
        const int n = (int)MIN(at_once, replicates.count - first);
        for (int64_t g = 0; g < n; g++) {
            uint8_t *counts = self->counts + g * self->chunk_rows;
            resampling_counts(&self->rows.resampling, replicates.first + first + g, chunk, counts);
            add_totals(self, counts, (int)chunk.count, first + g);
        }
        gram_accumulate(&self->gram_work, (int)chunk.count, self->counts, self->chunk_rows, n,
                        self->grams + first * stride * stride);
    }
}

bool whitened_grams_sum(WhitenedGrams *self, Span rows, Span replicates, Error *error) {
    const int64_t stride = gram_stride(self->stream->order);
    memset(self->grams, 0, sizeof(double) * replicates.count * stride * stride);
    memset(self->n_present, 0, sizeof(double) * replicates.count);
    memset(self->sum_log_weights, 0, sizeof(double) * replicates.count);
    FOR_PARTS (chunk, rows, self->chunk_rows) {
        TRY(load_chunk(self, chunk, error));
        add_chunk(self, chunk, replicates);
    }
    return true;
}

void whitened_grams_get(const WhitenedGrams *self, int64_t i, Factor *gram) {
    const int64_t order = gram->order, stride = gram_stride(gram->order);
    for (int64_t j = 0; j < order; j++)
        memcpy(gram->r + j * order, self->grams + (i * stride + j) * stride,
               sizeof(double) * (j + 1));
    gram->n_rows = (int64_t)self->n_present[i];
    gram->sum_log_weights = self->sum_log_weights[i];
}
