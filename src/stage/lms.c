/* LMS takes the rows one by one, so it streams them again where other fits use the factor. */
#include "fit/estimator/lms.h"

#include "rows/bootstrap.h"
#include "rows/reader.h"
#include "stage/fit_table.h"

typedef struct {
    const Job *job;
    RowStream stream;
    Lms *lms;
    marlik_fit_status *statuses; /* [n_estimators] */
} LmsTask;

static void apply_resampled(LmsTask *task, int64_t n_rows, Span rows, Span replicates) {
    uint8_t counts[MAX_STREAM_ROWS];
    double weights[MAX_STREAM_ROWS];
    for (int64_t r = 0; r < replicates.count; r++) {
        bootstrap_counts(task->job->config.seed, replicates.first + r, n_rows, rows, counts);
        for (int i = 0; i < rows.count; i++)
            weights[i] = counts[i] * task->stream.block.weights[i];
        lms_apply(task->lms, r, weights);
    }
}

/* On the rows as they are or, if there are any, on these bootstrap replicates of them. */
static bool learn(LmsTask *task, RowSource *source, Span resampled, Error *error) {
    RowStream *stream = &task->stream;
    const Span all = {0, source->n_rows};
    for (bool held = false; lms_next_sweep(task->lms); held = all.count <= stream->capacity)
        for (int64_t first = 0; first < all.count; first += stream->capacity) {
            const Span rows = row_stream_block(stream, all, first);
            if (!held) {
                TRY(row_stream_read(stream, source, rows, error));
                lms_load(task->lms, (int)rows.count, stream->matrix + stream->ld, stream->ld,
                         stream->block.t);
            }
            if (resampled.count > 0)
                apply_resampled(task, all.count, rows, resampled);
            else
                lms_apply(task->lms, 0, stream->block.weights);
        }
    return true;
}

static void record(const LmsTask *task, int64_t set, FitTable *table, int64_t replicate) {
    lms_results(task->lms, set, fit_table_weights(table, 1, replicate),
                table->n_replicates * table->n_weights, task->statuses);
    for (int e = 0; e < task->job->config.n_estimators; e++)
        table->status[1 + e] = MAX(table->status[1 + e], task->statuses[e]);
}

static bool fill(LmsTask *task, Span replicates, FitTable *table, Error *error) {
    const Config *config = &task->job->config;
    const Dataset *dataset = &task->job->dataset;
    const bool full = replicates.first == FULL_DATA, fresh = dataset->generated && !full;
    Pool *pool = &task->stream.pool;
    task->lms = lms_new(pool, table->n_weights - 1, config->prior.intercept, config->estimators,
                        config->n_estimators, fresh ? 1 : replicates.count, task->stream.capacity);
    task->statuses = POOL_NEW(pool, marlik_fit_status, config->n_estimators);
    TRY(succeeded(pool_status(pool), error));

    if (!fresh)
        TRY(learn(task, dataset->train, full ? (Span){0} : replicates, error));
    for (int64_t r = 0; r < replicates.count; r++) {
        if (fresh) {
            GeneratedRows rows =
                generated_rows(&config->data.generate, config->seed, replicates.first + r);
            TRY(learn(task, &rows.source, (Span){0}, error));
        }
        record(task, fresh ? 0 : r, table, r);
    }
    return true;
}

bool lms_fill(const Job *job, int model, Span replicates, FitTable *table, Error *error) {
    bool wanted = false;
    for (int e = 0; e < job->config.n_estimators; e++)
        wanted |= job->config.estimators[e].method == MARLIK_LMS;
    if (!wanted)
        return true;
    LmsTask task = {.job = job};
    const bool done =
        row_stream_open(&task.stream, job, model, error) && fill(&task, replicates, table, error);
    row_stream_close(&task.stream);
    return done;
}
