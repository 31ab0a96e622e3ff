/* The replicates of a design: each one's factor, and then every model's fit to it. */
#include "stage/fitter.h"
#include "stage/refit.h"
#include "stage/resampler.h"
#include "stage/stages.h"

enum { MAX_BATCHED_ORDER = 512, GRAMS_IN_CACHE = 60 };

typedef struct {
    TaskRun *run;
    Span replicates;
    FactorWork work;
    Resampler resampler; /* only its reweighting, if the sums came with the input */
    const double *sums;
    int64_t grams_held;
} Refit;

int refit_batch_size(const Design *design) {
    return design->n_basis + 2 <= MAX_BATCHED_ORDER ? BATCH_SIZE : 1;
}

/* If all of Q is held, it is made once however few are summed at a time. */
int64_t refit_grams_held(const Job *job, const Design *design) {
    const int order = design->n_basis + 2;
    const int64_t n_rows = job->dataset.train->n_rows;
    const int64_t most = MIN(design->replicates.size, resampler_max_replicates(order));
    return resampler_chunk_rows(order, n_rows) == n_rows ? MIN(most, GRAMS_IN_CACHE) : most;
}

bool run_resample(TaskRun *run) {
    const Design *design = run->design;
    const Span replicates = resample_replicates(design, run->task.index);
    const Span rows =
        block_span(design->resample_rows, run->task.index % design->resample_rows.n_blocks);
    Resampler resampler;
    TRY(row_stream_open(&run->stream, run->job, design->lead, run->error));
    Factor gram = factor_new(&run->pool, run->stream.order);
    TRY(resampler_create(&run->pool, run->job, &run->stream, run->input->values, replicates.count,
                         &resampler, run->error));
    TRY(resampler_sum(&resampler, rows, replicates, run->error));
    for (int64_t i = 0; i < replicates.count; i++) {
        resampler_gram(&resampler, i, &gram);
        factor_pack(&gram, run->output->values + i * factor_packed_size(gram.order));
    }
    return true;
}

static bool open_shortcut(Refit *self) {
    TaskRun *run = self->run;
    const double *packed = run->input->values;
    if (run->design->n_tasks[STAGE_RESAMPLE] == 0)
        return resampler_create(&run->pool, run->job, &run->stream, packed, self->grams_held,
                                &self->resampler, run->error);
    self->sums = packed + factor_packed_size(run->stream.order);
    return succeeded(
        reweighting_create(&run->pool, run->stream.order, packed, &self->resampler.reweighting),
        run->error);
}

/* Q'CQ of the task's i-th replicate. */
static bool next_gram(Refit *self, int64_t i, Factor *gram) {
    if (self->sums) {
        factor_unpack(gram, self->sums + i * factor_packed_size(gram->order));
        return true;
    }
    if (i % self->grams_held == 0) {
        const Span all_rows = {0, self->run->job->dataset.train->n_rows};
        const Span next = {self->replicates.first + i,
                           MIN(self->grams_held, self->replicates.count - i)};
        TRY(resampler_sum(&self->resampler, all_rows, next, self->run->error));
    }
    resampler_gram(&self->resampler, i % self->grams_held, gram);
    return true;
}

static bool factor_by_qr(Refit *self, int64_t replicate, Factor *factor) {
    TaskRun *run = self->run;
    const Config *config = &run->job->config;
    RowSource *source = run->job->dataset.train;
    GeneratedRows fresh;
    if (run->job->dataset.generated) {
        fresh = generated_rows(&config->data.generate, config->seed, replicate);
        source = &fresh.source;
        replicate = FULL_DATA;
    }
    factor_clear(factor);
    return row_stream_factor(&run->stream, source, (Span){0, source->n_rows}, config->seed,
                             replicate, factor, &self->work, run->error);
}

static bool factor_batch(Refit *self, int64_t first, int count, Factor *factors) {
    bool trusted[BATCH_SIZE] = {false};
    if (self->run->design->shortcut) {
        for (int i = 0; i < count; i++)
            TRY(next_gram(self, first + i, &factors[i]));
        reweighting_factors(&self->resampler.reweighting, factors, count, trusted);
    }
    for (int i = 0; i < count; i++)
        if (!trusted[i])
            TRY(factor_by_qr(self, self->replicates.first + first + i, &factors[i]));
    return true;
}

bool run_refit(TaskRun *run) {
    const Job *job = run->job;
    const Design *design = run->design;
    const Span replicates = block_span(design->replicates, run->task.index);
    const int batch = (int)MIN(refit_batch_size(design), replicates.count);
    TRY(row_stream_open(&run->stream, job, design->lead, run->error));
    Refit self = {
        .run = run, .replicates = replicates, .grams_held = refit_grams_held(job, design)};
    self.work = factor_work_new(&run->pool, run->stream.order);
    Fitter fitter = fitter_new(&run->pool, job, design->lead);
    FitTable *tables = POOL_NEW(&run->pool, FitTable, design->n_models);
    Factor factors[BATCH_SIZE];
    for (int i = 0; i < batch; i++)
        factors[i] = factor_new(&run->pool, run->stream.order);
    TRY(run_has_memory(run));
    if (design->shortcut)
        TRY(open_shortcut(&self));

    double *values = run->output->values;
    for (int m = 0; m < design->n_models; m++) {
        tables[m] = fit_table_view(job, design->models[m], replicates.count, values);
        values += fit_table_size(job, design->models[m], replicates.count);
        TRY(lms_fill(job, design->models[m], replicates, &tables[m], run->error));
    }
    for (int64_t first = 0; first < replicates.count; first += batch) {
        const int count = (int)MIN(batch, replicates.count - first);
        TRY(factor_batch(&self, first, count, factors));
        for (int m = 0; m < design->n_models; m++)
            TRY(succeeded(fitter_replicates(&fitter, factors, count, &tables[m], first),
                          run->error));
    }
    return true;
}
