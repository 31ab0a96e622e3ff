#include "stage/pass/row_stream.h"

#include <string.h>

#include "rows/survey.h"
#include "stage/bytes.h"

bool row_stream_open(RowStream *stream, const Job *job, int model, Error *error) {
    const int order = model == CONSTANT_MODEL ? factor_order(0) : job_order(job, model);
    const int capacity = row_stream_capacity(order);
    /* Columns a power of two apart would fight over the same cache sets. */
    *stream = (RowStream){.order = order, .capacity = capacity, .ld = capacity + 8};
    stream->matrix = POOL_NEW(&stream->pool, double, (int64_t)stream->ld *order);
    stream->block = row_block_create(&stream->pool, capacity, job->dataset.n_inputs);
    TRY(succeeded(pool_status(&stream->pool), error));
    return model == CONSTANT_MODEL ||
           succeeded(model_basis(&job->grid.models[model], &job->dataset, &stream->basis), error);
}

void row_stream_close(RowStream *stream) {
    marlik_basis_free(stream->basis);
    pool_release(&stream->pool);
    *stream = (RowStream){0};
}

double row_stream_height(const Job *job, int order) {
    const RowSource *train = job->dataset.train, *test = job->dataset.test;
    const double most = (double)MAX(train->n_rows, test ? test->n_rows : 0);
    return fmin(row_stream_capacity(order), most + PAGE_BYTES / VALUE_BYTES);
}

double row_stream_bytes(const Job *job, int order) {
    return VALUE_BYTES * row_stream_height(job, order) * (order + job->dataset.n_inputs);
}

double row_stream_seconds(const Job *job, double rows, double order) {
    const double per_input = job->dataset.generated ? 30e-9 : 4e-9;
    return rows * (per_input * job->dataset.n_inputs + 0.6e-9 * order);
}

bool row_stream_read(RowStream *stream, const RowSet *set, Span rows, Error *error) {
    TRY(row_set_read(set, rows, &stream->block, error));
    stream->weighted = set->weighted || row_set_has_counts(set);
    for (int64_t i = 0; i < rows.count; i++)
        stream->matrix[i] = 1;
    if (stream->basis)
        marlik_basis_evaluate(stream->basis, rows.count, stream->block.x, stream->block.capacity,
                              stream->matrix + stream->ld, stream->ld);
    memcpy(stream->matrix + (int64_t)(stream->order - 1) * stream->ld, stream->block.t,
           sizeof(double) * rows.count);
    return true;
}

double row_stream_weigh(RowStream *stream, int *n_rows) {
    if (!stream->weighted)
        return 0;
    double *roots = stream->block.t, sum_log_weights = 0;
    int present[MAX_READ_ROWS], n = 0;
    for (int i = 0; i < *n_rows; i++) {
        const double weight = stream->block.weights[i];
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

bool row_stream_factor(RowStream *stream, const RowSet *set, Span rows, Factor *factor,
                       FactorWork *work, Error *error) {
    FOR_PARTS (block, rows, stream->capacity) {
        TRY(row_stream_read(stream, set, block, error));
        int n = (int)block.count;
        factor->sum_log_weights += row_stream_weigh(stream, &n);
        TRY(succeeded(factor_add_rows(factor, stream->matrix, n, stream->ld, work), error));
    }
    return true;
}
