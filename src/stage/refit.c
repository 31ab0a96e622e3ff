/* REFIT: a block of replicates -> each model's Fit to them, one after another. For a whitened
 * design the input is its factor, and then any sums from RESAMPLE. If the replicates hold lambda,
 * it ends with that. */
#include <string.h>

#include "linalg/batch.h"
#include "stage/factor.h"
#include "stage/fit.h"
#include "stage/group_shape.h"
#include "stage/pass/among_rows.h"
#include "stage/pass/lms.h"
#include "stage/pass/whitened_grams.h"
#include "stage/resample.h"

enum {
    MAX_BATCHED_ORDER = 512,
    GRAMS_IN_CACHE = 60,
    REPLICATE_MULTIPLE = 24, /* fills whole vectors, and whole passes over the rows */
};

static bool is_summed(const Design *design) {
    return design->blocking.resample_rows > 0;
}

static bool holds_lambda(const Design *design) {
    return design->model.type->approximates;
}

/* Factors that a task holds at once: a vector's worth, unless they are large. */
static int batch_size(const Design *design, int64_t n_replicates) {
    return (int)MIN(design->order <= MAX_BATCHED_ORDER ? BATCH_SIZE : 1, n_replicates);
}

static bool holds_all_of_q(const Job *job, const Design *design) {
    const int64_t n_rows = job->dataset.train->n_rows;
    return whitened_chunk_rows(design->order, n_rows) == n_rows;
}

/* Gram matrices that it sums at once. If all of Q is held, it is made once however few they are. */
static int64_t grams_held(const Job *job, const Design *design) {
    const int64_t most = MIN(design->blocking.replicates, whitened_max_replicates(design->order));
    return holds_all_of_q(job, design) ? MIN(most, GRAMS_IN_CACHE) : most;
}

static int64_t fits_size(const Job *job, const Design *design, int64_t n_replicates) {
    int64_t size = 0;
    for (int i = 0; i < design->n_models; i++)
        size += fit_size(job_fit_shape(job, design->models[i], n_replicates));
    return size;
}

static StageSet waits_for(const Design *design) {
    if (design->model.type->searches || holds_lambda(design))
        return FACTOR_STAGES | STAGE_BIT(STAGE_FIT) | STAGE_BIT(STAGE_RESAMPLE);
    return design->blocking.whitened ? FACTOR_STAGES | STAGE_BIT(STAGE_RESAMPLE)
                                     : STAGE_BIT(STAGE_FEATURES);
}

/* Of all replicates; *fixed is what every task pays beside. */
static double work_seconds(const Job *job, const Design *design, double *fixed) {
    if (among_rows_suits(job, design))
        return (double)job->config.replicates * among_rows_seconds(job, design, fixed);
    const ResampleSeconds cost = resample_seconds(job, design);
    const double order = design->order;
    double each =
        design->blocking.whitened ? level_3_seconds(4 * order * square(order) / 3, order, 100) : 0;
    for (int i = 0; i < design->n_models; i++)
        each += job_fit_seconds(job, design->models[i], resample_present_rows(job), true);
    /* Without columns it predicts the test rows, or else those that it lacks. */
    const double n_predicted = job->dataset.test
                                   ? (double)MIN(job->dataset.test->n_rows, MAX_SAMPLE_ROWS)
                                   : (1 - PRESENT_SHARE) * model_table_rows(&design->model);
    each += design->model.type->columns ? 0 : n_predicted * design->seconds.mean;
    *fixed = cost.setup + (is_summed(design) ? 0 : cost.whiten);
    return (double)job->config.replicates * (each + (is_summed(design) ? 0 : cost.each));
}

static void choose(const Job *job, Design *design, double task_seconds) {
    const int64_t n_replicates = job->config.replicates;
    if (n_replicates == 0)
        return;
    task_seconds = resample_choose(job, design, task_seconds);
    double fixed = 0;
    const double seconds = work_seconds(job, design, &fixed);
    const int64_t values =
        fits_size(job, design, 1) + (is_summed(design) ? factor_packed_size(design->order) : 0);
    int64_t count = MAX(task_count(seconds, fixed + transfer_seconds(0), task_seconds),
                        divide_up(n_replicates * values, MAX_PAYLOAD));
    /* A longer task would only make Q again. */
    if (design->blocking.whitened && !is_summed(design) && !holds_all_of_q(job, design))
        count = MAX(count, divide_up(n_replicates, whitened_max_replicates(design->order)));
    const bool many =
        n_replicates >= 2 * count * REPLICATE_MULTIPLE && !among_rows_suits(job, design);
    design->blocking.replicates = block_size(n_replicates, count, many ? REPLICATE_MULTIPLE : 1);
}

static StagePlan plan(const Job *job, const Design *design) {
    double fixed = 0;
    const double seconds = work_seconds(job, design, &fixed);
    const Blocks replicates = blocks_of(job->config.replicates, design->blocking.replicates);
    return (StagePlan){ONE_BLOCK, replicates,
                       .seconds = seconds + fixed * (double)replicates.n_blocks};
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    return fits_size(job, design, spans.inner.count);
}

typedef struct {
    TaskRun *run;
    FactorWork work;
    int64_t grams_held;  /* 0 if the sums come with the input */
    WhitenedGrams grams; /* if the design is whitened */
    Factor factors[BATCH_SIZE];
} Refit;

/* Only allocates. */
static Refit refit_new(Pool *pool, const Job *job, const Design *design, int64_t n_replicates,
                       RowStream *stream) {
    Refit self = {.work = factor_work_new(pool, design->order),
                  .grams_held = is_summed(design) ? 0 : grams_held(job, design)};
    if (design->blocking.whitened)
        self.grams = whitened_grams_new(pool, job, stream, design->order, self.grams_held);
    for (int i = 0; i < batch_size(design, n_replicates); i++)
        self.factors[i] = factor_new(pool, design->order);
    return self;
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    const int64_t size = design->blocking.replicates;
    StageBytes need = {.output = VALUE_BYTES * (double)fits_size(job, design, size),
                       .merged =
                           VALUE_BYTES * (double)fits_size(job, design, job->config.replicates)};
    const double lms = lms_bytes(job, machine, design, size);
    if (design->grouped) {
        need.task = need.output + fmax(group_fit_bytes(job, design, false), lms);
        return need;
    }
    if (design_fits_rows(design)) {
        need.task = need.output + fit_to_rows_bytes(job, design, design->bytes.fit);
        return need;
    }
    if (design->blocking.whitened)
        need.input = (double)(1 + (is_summed(design) ? size : 0)) * packed_bytes(design);
    const double by_factors =
        design->bytes.fit + BYTES_OF(machine_counter(machine), refit_new, job, design, size, NULL);
    need.task = need.input + need.output + lms + stream_bytes(job, design) +
                fmax(by_factors, among_rows_bytes(job, machine, design));
    return need;
}

static bool input(const DesignState *state, TaskSpans spans, Payload *payload, Error *error) {
    const int64_t size = state->design->blocking.whitened ? state->factor.count : 0,
                  n_sums = is_summed(state->design) ? spans.inner.count * size : 0;
    if (size == 0 && !holds_lambda(state->design))
        return true;
    TRY(payload_create(payload, size + n_sums + holds_lambda(state->design), error));
    double *end = append_values(payload->values, state->factor.values, size);
    if (n_sums > 0)
        resample_sums(state, spans.inner, end);
    if (holds_lambda(state->design)) {
        const Fit full = fit_output_view(state->job, state->design->lead,
                                         state->models->merged[STAGE_FIT].values)
                             .fit;
        end[n_sums] = full.alpha[0] / full.beta[0];
    }
    return true;
}

/* Q'CQ of the task's i-th replicate. */
static bool next_gram(Refit *self, int64_t i, Factor *gram) {
    const TaskRun *run = self->run;
    if (is_summed(run->design)) {
        factor_unpack(gram, run->input->values + (1 + i) * factor_packed_size(gram->order));
        return true;
    }
    if (i % self->grams_held == 0) {
        const Span next = span_part(run->spans.inner, run->spans.inner.first + i, self->grams_held);
        TRY(whitened_grams_sum(&self->grams, (Span){0, run->job->dataset.train->n_rows}, next,
                               run->error));
    }
    whitened_grams_get(&self->grams, i % self->grams_held, gram);
    return true;
}

/* By whitening where that can be trusted, and otherwise by QR. */
static bool factor_batch(Refit *self, Span batch) {
    TaskRun *run = self->run;
    Factor *factors = self->factors;
    bool trusted[BATCH_SIZE] = {false};
    if (run->design->blocking.whitened) {
        for (int i = 0; i < batch.count; i++)
            TRY(next_gram(self, batch.first + i, &factors[i]));
        whitening_factors(&self->grams.whitening, factors, (int)batch.count, trusted);
    }
    for (int i = 0; i < batch.count; i++) {
        if (trusted[i])
            continue;
        const RowSet set = job_rows(run->job, run->spans.inner.first + batch.first + i);
        factor_clear(&factors[i]);
        TRY(row_stream_factor(&run->stream, &set, row_set_all(&set), &factors[i], &self->work,
                              run->error));
    }
    return true;
}

static bool refit_to_rows(TaskRun *run) {
    const Span replicates = run->spans.inner;
    Fit fit =
        fit_view(job_fit_shape(run->job, run->design->lead, replicates.count), run->output->values);
    for (int64_t r = 0; r < replicates.count; r++) {
        const RowSet set = job_rows(run->job, replicates.first + r);
        TRY(fit_to_rows(run, &set, &fit, r));
    }
    return true;
}

/* `done` is NULL, or marks the replicates to leave alone. */
static bool refit_to_factors(TaskRun *run, Fit *fits, const bool *done) {
    const Design *design = run->design;
    Fitted *fitted = &run->fitted;
    const Span all = {0, run->spans.inner.count};
    Refit self = refit_new(&run->pool, run->job, design, all.count, &run->stream);
    self.run = run;
    TRY(run_has_memory(run));
    if (design->blocking.whitened)
        TRY(succeeded(whitening_start(&self.grams.whitening, run->input->values, &self.work),
                      run->error));
    if (holds_lambda(design))
        fitted->full_lambda = run->input->values[run->input->count - 1];
    /* A replicate may leave out every row near some inducing point, which makes its Gram matrix
     * singular. Padding avoids the fallback to QR, which takes several times as long. */
    if (holds_lambda(design) && design->blocking.whitened)
        whitening_pad(&self.grams.whitening, fitted->full_lambda);
    FOR_PARTS (batch, all, done ? 1 : batch_size(design, all.count)) {
        if (done && done[batch.first])
            continue;
        TRY(factor_batch(&self, batch));
        for (int m = 0; m < design->n_models; m++)
            TRY(fitted_fit_replicates(fitted, self.factors, (int)batch.count, &fits[m], batch.first,
                                      run->error));
    }
    return true;
}

static bool run_task(TaskRun *run) {
    const Job *job = run->job;
    const Design *design = run->design;
    run_open_model(run, design->lead);
    if (design_fits_rows(design))
        return refit_to_rows(run);

    const Span replicates = run->spans.inner;
    Fit *fits = POOL_NEW(&run->pool, Fit, design->n_models);
    bool *done = POOL_NEW(&run->pool, bool, replicates.count);
    TRY(run_has_memory(run) && run_open_stream(run, design->lead));
    double *values = run->output->values;
    for (int m = 0; m < design->n_models; m++) {
        const FitShape shape = job_fit_shape(job, design->models[m], replicates.count);
        fits[m] = fit_view(shape, values);
        values += fit_size(shape);
        TRY(lms_fill(job, design->models[m], replicates, &fits[m], run->error));
    }
    if (!among_rows_suits(job, design))
        return refit_to_factors(run, fits, NULL);
    TRY(among_rows_fit(run, fits, done));
    return !memchr(done, false, (size_t)replicates.count) || refit_to_factors(run, fits, done);
}

static void copy_sets(const DesignState *state, Span replicates, double *output, bool into_output) {
    const Job *job = state->job;
    for (int i = 0; i < state->design->n_models; i++) {
        const int model = state->design->models[i];
        const FitShape shape = job_fit_shape(job, model, replicates.count);
        Fit all = fit_view(job_fit_shape(job, model, job->config.replicates),
                           state->models[i].merged[STAGE_REFIT].values);
        Fit part = fit_view(shape, output);
        output += fit_size(shape);
        if (into_output)
            fit_copy_sets(&part, 0, &all, replicates.first, replicates.count);
        else
            fit_copy_sets(&all, replicates.first, &part, 0, replicates.count);
    }
}

static bool merge(DesignState *state, TaskSpans spans, Payload *output, Error *error) {
    const Job *job = state->job;
    for (int i = 0; i < state->design->n_models; i++) {
        const FitShape all = job_fit_shape(job, state->design->models[i], job->config.replicates);
        TRY(payload_ensure(&state->models[i].merged[STAGE_REFIT], fit_size(all), error));
    }
    copy_sets(state, spans.inner, output->values, false);
    return true;
}

/* Its statuses are then the worst of all that are merged so far. */
static void remake(const DesignState *state, TaskSpans spans, double *output) {
    copy_sets(state, spans.inner, output, true);
}

const StageType refit_stage = {.id = 5,
                               .on_group = true,
                               .waits_for = waits_for,
                               .choose = choose,
                               .plan = plan,
                               .output_size = output_size,
                               .bytes = bytes,
                               .input = input,
                               .run = run_task,
                               .merge = merge,
                               .remake = remake};
