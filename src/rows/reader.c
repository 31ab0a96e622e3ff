#include "rows/reader.h"

#include <math.h>
#include <string.h>

#include "rows/bootstrap.h"

bool row_stream_open(RowStream *stream, const Job *job, int model, Error *error) {
    const int order = job->grid.models[model].n_basis + 2, capacity = row_stream_capacity(order);
    /* Columns a power of two apart would fight over the same cache sets. */
    *stream = (RowStream){.weighted = job->dataset.weighted,
                          .order = order,
                          .capacity = capacity,
                          .ld = capacity + 8};
    Pool *pool = &stream->pool;
    stream->matrix = POOL_NEW(pool, double, (int64_t)stream->ld *order);
    stream->block = (RowBlock){
        .capacity = capacity,
        .x = POOL_NEW(pool, double, (int64_t)capacity * job->dataset.n_inputs),
        .t = POOL_NEW(pool, double, capacity),
        .weights = POOL_NEW(pool, double, capacity),
    };
    TRY(succeeded(pool_status(pool), error));
    return succeeded(model_basis(&job->grid.models[model], &job->dataset, &stream->basis), error);
}

void row_stream_close(RowStream *stream) {
    marlik_basis_free(stream->basis);
    pool_release(&stream->pool);
    *stream = (RowStream){0};
}

bool row_stream_read(RowStream *stream, RowSource *source, Span rows, Error *error) {
    TRY(source->read(source, rows, &stream->block, error));
    for (int64_t i = 0; i < rows.count; i++)
        stream->matrix[i] = 1;
    marlik_basis_evaluate(stream->basis, rows.count, stream->block.x, stream->block.capacity,
                          stream->matrix + stream->ld, stream->ld);
    memcpy(stream->matrix + (int64_t)(stream->order - 1) * stream->ld, stream->block.t,
           sizeof(double) * rows.count);
    return true;
}

double row_stream_weigh(RowStream *stream, const uint8_t *counts, int *n_rows) {
    if (!counts && !stream->weighted)
        return 0;
    double *roots = stream->block.t, sum_log_weights = 0;
    int present[MAX_STREAM_ROWS], n = 0;
    for (int i = 0; i < *n_rows; i++) {
        const double weight = stream->block.weights[i] * (counts ? counts[i] : 1);
        if (weight > 0) {
            sum_log_weights += log(weight);
            roots[n] = sqrt(weight);
            present[n++] = i;
        }
    }
    for (int64_t j = 0; j < stream->order; j++) {
        double *column = stream->matrix + j * stream->ld;
        for (int i = 0; i < n; i++)
            column[i] = roots[i] * column[present[i]];
    }
    *n_rows = n;
    return sum_log_weights;
}

bool row_stream_factor(RowStream *stream, RowSource *source, Span rows, uint64_t seed,
                       int64_t replicate, Factor *factor, FactorWork *work, Error *error) {
    for (int64_t first = rows.first; first < rows.first + rows.count; first += stream->capacity) {
        const Span block = row_stream_block(stream, rows, first);
        uint8_t counts[MAX_STREAM_ROWS];
        if (replicate != FULL_DATA)
            bootstrap_counts(seed, replicate, source->n_rows, block, counts);
        TRY(row_stream_read(stream, source, block, error));
        int n = (int)block.count;
        factor->sum_log_weights +=
            row_stream_weigh(stream, replicate == FULL_DATA ? NULL : counts, &n);
        TRY(succeeded(factor_add_rows(factor, stream->matrix, n, stream->ld, work), error));
    }
    return true;
}
