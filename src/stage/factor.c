/* From the rows to the factor of a design. */
#include <cblas.h>

#include "linalg/whitening.h"
#include "stage/stages.h"

bool run_gram(TaskRun *run) {
    const Span rows = block_span(run->design->factor_rows, run->task.index);
    RowStream *stream = &run->stream;
    TRY(row_stream_open(stream, run->job, run->design->lead, run->error));
    Factor gram = factor_new(&run->pool, stream->order);
    TRY(run_has_memory(run));
    for (int64_t first = rows.first; first < rows.first + rows.count; first += stream->capacity) {
        const Span block = row_stream_block(stream, rows, first);
        TRY(row_stream_read(stream, run->job->dataset.train, block, run->error));
        int n = (int)block.count;
        gram.sum_log_weights += row_stream_weigh(stream, NULL, &n);
        gram.n_rows += n;
        cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, gram.order, n, 1, stream->matrix,
                    stream->ld, 1, gram.r, gram.order);
    }
    factor_pack(&gram, run->output->values);
    return true;
}

bool run_root(TaskRun *run) {
    const Design *design = run->design;
    Factor factor = factor_new(&run->pool, design->n_basis + 2);
    double *work = POOL_NEW(&run->pool, double, 2 * (int64_t)factor.order);
    TRY(run_has_memory(run));
    factor_unpack(&factor, run->input->values);
    payload_free(run->input);
    const int64_t n_sums =
        design->factor_rows.size / row_stream_capacity(factor.order) + design->factor_rows.n_blocks;
    if (factor_from_gram(&factor, n_sums, work))
        factor_pack(&factor, run->output->values);
    return true;
}

bool run_factor(TaskRun *run) {
    TRY(row_stream_open(&run->stream, run->job, run->design->lead, run->error));
    Factor factor = factor_new(&run->pool, run->stream.order);
    FactorWork work = factor_work_new(&run->pool, factor.order);
    TRY(run_has_memory(run));
    TRY(row_stream_factor(&run->stream, run->job->dataset.train,
                          block_span(run->design->factor_rows, run->task.index), 0, FULL_DATA,
                          &factor, &work, run->error));
    factor_pack(&factor, run->output->values);
    return true;
}
