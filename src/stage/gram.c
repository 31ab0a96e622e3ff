/* GRAM: a block of rows -> its Gram matrix, at half the flops of QR and a higher rate. It is tried
 * where N >= 3 order, since with fewer rows it is seldom well enough conditioned. */
#include "stage/factor.h"

#include "linalg/dense.h"

enum { MIN_GRAM_ORDER = 16 };
#define MIN_GRAM_FLOPS 2e8

double gram_seconds(const Job *job, const Design *design) {
    const double rows = (double)job->dataset.train->n_rows, order = design->order;
    return stream_seconds(job, design, rows) + level_3_seconds(rows * square(order), order, 30);
}

static void choose(const Job *job, Design *design, double task_seconds) {
    (void)task_seconds;
    const double rows = (double)job->dataset.train->n_rows, order = design->order;
    design->blocking.try_gram = !design_fits_rows(design) && order >= MIN_GRAM_ORDER &&
                                rows >= 3 * order && rows * square(order) >= MIN_GRAM_FLOPS;
}

static StagePlan plan(const Job *job, const Design *design) {
    const int64_t size = design->blocking.try_gram ? design->blocking.factor_rows : 0;
    return (StagePlan){ONE_BLOCK, blocks_of(job->dataset.train->n_rows, size),
                       .seconds = gram_seconds(job, design)};
}

static bool run_task(TaskRun *run) {
    const RowSet set = job_rows(run->job, FULL_DATA);
    RowStream *stream = &run->stream;
    TRY(run_open_stream(run, run->design->lead));
    Factor gram = factor_new_for(&run->pool, stream->order, stream->order);
    TRY(run_has_memory(run));
    FOR_PARTS (block, run->spans.inner, stream->capacity) {
        TRY(row_stream_read(stream, &set, block, run->error));
        int n = (int)block.count;
        gram.sum_log_weights += row_stream_weigh(stream, &n);
        gram.n_rows += n;
        dense_square(dense_upper(gram.r, gram.order, gram.order), DENSE_ADD, 1,
                     dense_transposed(dense_of(stream->matrix, n, gram.order, stream->ld)));
    }
    factor_pack(&gram, run->output->values);
    return true;
}

/* The sum stands in the factor's place until ROOT has run. */
static bool merge(DesignState *state, TaskSpans spans, Payload *output, Error *error) {
    (void)error;
    if (spans.inner.first == 0)
        payload_move(&state->factor, output);
    else
        accumulate_values(state->factor.values, output->values, output->count);
    return true;
}

const StageType gram_stage = {.id = 0,
                              .ordered = true,
                              .waits_for = waits_for_features,
                              .choose = choose,
                              .plan = plan,
                              .output_size = factor_output_size,
                              .bytes = factor_pass_bytes,
                              .run = run_task,
                              .merge = merge};
