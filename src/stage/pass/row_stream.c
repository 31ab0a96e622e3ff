#include "stage/pass/row_stream.h"

#include <cblas.h>
#include <string.h>

#include "linalg/dense.h"
#include "rows/survey.h"
#include "stage/bytes.h"

bool row_stream_open(RowStream *stream, const Job *job, int model, const double *context,
                     Error *error) {
    const Design *design = model == CONSTANT_MODEL ? NULL : job_design(job, model);
    const bool has_columns = design && design->kind != DESIGN_PROCESS;
    const int order = has_columns ? job_order(job, model) : factor_order(0);
    const int capacity = row_stream_capacity(order);
    /* Columns a power of two apart would fight over the same cache sets. */
    *stream = (RowStream){.order = order, .capacity = capacity, .ld = capacity + 8};
    stream->matrix = POOL_NEW(&stream->pool, double, (int64_t)stream->ld *order);
    stream->block = row_block_create(&stream->pool, capacity, job->dataset.n_inputs);
    TRY(succeeded(pool_status(&stream->pool), error));
    stream->train = design && !has_columns ? job->dataset.train : NULL;
    if (!has_columns)
        return true;
    stream->is_spanned = design->kind == DESIGN_SPANNED;
    const Model *own = &job->grid.models[model];
    TRY(model_is_process(own) || succeeded(model_basis(own, &job->dataset, &stream->basis), error));
    return context_stage(design) != STAGE_FEATURES ||
           features_create(&stream->pool, job, design, context, &stream->features, error);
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

double row_stream_bytes(const Job *job, const Design *design) {
    const int order = design->kind == DESIGN_PROCESS ? factor_order(0) : design->order;
    const double centres = design->kind == DESIGN_CENTRES ? square_bytes(order) : 0;
    return centres + VALUE_BYTES * row_stream_height(job, order) * (order + job->dataset.n_inputs);
}

double row_stream_seconds(const Job *job, const Design *design, double rows) {
    const Model *model = &job->grid.models[design->lead];
    const double per_input = job->dataset.generated ? 30e-9 : 4e-9;
    double each = per_input * job->dataset.n_inputs + 0.6e-9 * design->order;
    if (design->kind == DESIGN_CENTRES) {
        const Covariance covariance = model_covariance(model, &job->dataset);
        each += centres_features_seconds(&covariance, model->n_basis);
    }
    return rows * each;
}

double row_stream_setup_seconds(const Design *design) {
    const double order = design->order;
    return design->kind == DESIGN_CENTRES
               ? level_3_seconds(square(order) * (order / 3 + 200), order, 200)
               : 0;
}

bool row_stream_evaluate(RowStream *stream, const RowSet *set, Span rows, Error *error) {
    double *columns = stream->matrix + stream->ld;
    for (int64_t i = 0; i < rows.count; i++)
        stream->matrix[i] = 1;
    if (stream->features)
        return features_evaluate(stream->features, stream->basis, set, rows, &stream->block,
                                 columns, stream->ld, error);
    if (stream->basis)
        marlik_basis_evaluate(stream->basis, rows.count, stream->block.x, stream->block.capacity,
                              columns, stream->ld);
    return true;
}

bool row_stream_read(RowStream *stream, const RowSet *set, Span rows, Error *error) {
    RowBlock wanted = stream->block;
    if (stream->is_spanned && set->replicate > FULL_DATA)
        wanted.x = NULL;
    TRY(row_set_read(set, rows, &wanted, error) && row_stream_evaluate(stream, set, rows, error));
    stream->weighted = set->weighted || row_set_has_counts(set);
    if (stream->train)
        stream->first_listed =
            1 + rows.first + (set->source == stream->train ? 0 : stream->train->n_rows);
    memcpy(stream->matrix + (int64_t)(stream->order - 1) * stream->ld, stream->block.t,
           sizeof(double) * rows.count);
    return true;
}

void row_stream_predict(const RowStream *stream, int n_rows, int n_weights, const double *weights,
                        double keep, double *y) {
    if (!stream->train)
        cblas_dgemv(CblasColMajor, CblasNoTrans, n_rows, n_weights, 1, stream->matrix, stream->ld,
                    weights, 1, keep, y, 1);
    for (int i = 0; stream->train && i < n_rows; i++)
        y[i] = (keep != 0 ? keep * y[i] : 0) + weights[0] + weights[stream->first_listed + i];
}

void row_stream_predict_all(const RowStream *stream, int n_rows, int n_weights,
                            const double *weights, int n_sets, double *y, int ld) {
    if (!stream->train)
        dense_multiply(dense_of(y, n_rows, n_sets, ld), DENSE_SET, 1,
                       dense_of(stream->matrix, n_rows, n_weights, stream->ld),
                       dense_of(weights, n_weights, n_sets, n_weights));
    for (int64_t set = 0; stream->train && set < n_sets; set++)
        row_stream_predict(stream, n_rows, n_weights, weights + set * n_weights, 0, y + set * ld);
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
