#include "model/stream.h"

#include <cblas.h>
#include <string.h>

#include "linalg/dense.h"

static const ColumnsType *columns_of(const RowStream *stream) {
    return stream->model ? stream->model->type->columns : NULL;
}

static bool reads_table(const RowStream *stream) {
    return stream->model && !columns_of(stream);
}

RowStream row_stream_new(Pool *pool, int order, int capacity, int n_inputs) {
    const int ld = capacity + STREAM_PADDING;
    return (RowStream){.order = order,
                       .capacity = capacity,
                       .ld = ld,
                       .matrix = POOL_NEW(pool, double, (int64_t)ld *order),
                       .block = row_block_create(pool, capacity, n_inputs)};
}

bool row_stream_open(RowStream *stream, const Model *model, const double *context,
                     const RowSet *train, Error *error) {
    const int order = factor_order(model ? model->n_columns : 0);
    Pool pool = {0};
    *stream = row_stream_new(&pool, order, row_stream_capacity(order), train->source->n_inputs);
    stream->model = model;
    stream->context = context;
    stream->train = *train;
    stream->pool = pool;
    return succeeded(pool_status(&stream->pool), error) &&
           (!columns_of(stream) || columns_of(stream)->open(stream, error));
}

void row_stream_close(RowStream *stream) {
    marlik_basis_free(stream->basis);
    pool_release(&stream->pool);
    *stream = (RowStream){0};
}

bool row_stream_evaluate(RowStream *stream, const RowSet *set, Span rows, Error *error) {
    for (int64_t i = 0; i < rows.count; i++)
        stream->matrix[i] = 1;
    return !columns_of(stream) ||
           columns_of(stream)->evaluate(stream, set, rows, stream->matrix + stream->ld, error);
}

bool row_stream_read(RowStream *stream, const RowSet *set, Span rows, Error *error) {
    const RowSource *train = stream->train.source;
    RowBlock wanted = stream->block;
    if (columns_of(stream) && columns_of(stream)->are_listed && set->source == train &&
        !row_set_is_sample(set))
        wanted.x = NULL;
    TRY(row_set_read(set, rows, &wanted, error) && row_stream_evaluate(stream, set, rows, error));
    stream->weighted = set->weighted || row_set_has_counts(set);
    stream->first_in_table =
        1 + rows.first +
        (set->source == train || !stream->model ? 0 : model_table_rows(stream->model));
    memcpy(stream->matrix + (int64_t)(stream->order - 1) * stream->ld, stream->block.t,
           sizeof(double) * rows.count);
    return true;
}

void row_stream_predict(const RowStream *stream, int n_rows, int n_values, const double *values,
                        double keep, double *y) {
    if (!reads_table(stream)) {
        cblas_dgemv(CblasColMajor, CblasNoTrans, n_rows, n_values, 1, stream->matrix, stream->ld,
                    values, 1, keep, y, 1);
        return;
    }
    for (int i = 0; i < n_rows; i++)
        y[i] = (keep != 0 ? keep * y[i] : 0) + values[0] + values[stream->first_in_table + i];
}

void row_stream_predict_all(const RowStream *stream, int n_rows, int n_values, const double *values,
                            int n_sets, double *y, int ld) {
    if (!reads_table(stream)) {
        dense_multiply(dense_of(y, n_rows, n_sets, ld), DENSE_SET, 1,
                       dense_of(stream->matrix, n_rows, n_values, stream->ld),
                       dense_of(values, n_values, n_sets, n_values));
        return;
    }
    for (int64_t set = 0; set < n_sets; set++)
        row_stream_predict(stream, n_rows, n_values, values + set * n_values, 0, y + set * ld);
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
