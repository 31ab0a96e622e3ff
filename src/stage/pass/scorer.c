/* A replicate is held as its shift from the full fit, so that a variance far below the noise loses
 * no digits. */
#include "stage/pass/scorer.h"

#include <math.h>
#include <string.h>

#include "stage/fit.h"
#include "stage/held_out.h"
#include "stage/pass/leave_one_out.h"
#include "vector/tally.h"

enum { TILE_REPLICATES = 64, COUNTS_BYTES = 4 << 20, MAX_TALLIED_WEIGHTS = 48 };

typedef struct {
    ScoreInput input;
    ScoreSums sums;
    Posterior posterior;
    LeaveOneOut leave_one_out;
} Scored;

typedef struct {
    TaskRun *run;
    RowStream *stream;
    const RowSet *set;
    Scored *models;
    int n_models;
    int64_t n_replicates;
    uint8_t *counts; /* [n_replicates][count_rows], or NULL if every replicate scores every row */
    int64_t count_rows;
    Tile block;     /* the stream's rows x all replicates */
    double *copy;   /* of the stream's matrix, for the leverages */
    double *shifts; /* [ld x TILE_REPLICATES] */
    /* For each row of the block. A share is its weight over the replicates that score it, or 0 if
     * those are too few. */
    double *errors, *n_scoring, *shares, *sums, *squares;
} Scorer;

/* Only allocates. */
static Scorer scorer_new(Pool *pool, const Job *job, TaskSpans spans, int order) {
    const int64_t ld = row_stream_ld(order), n_replicates = scored_replicates(job, spans.stage);
    const int64_t fitting = MIN(COUNTS_BYTES / MAX(n_replicates, 1), spans.inner.count);
    Scorer self = {
        .models = POOL_NEW(pool, Scored, spans.outer.count),
        .n_models = (int)spans.outer.count,
        .n_replicates = n_replicates,
        .count_rows = round_up(fitting, row_stream_capacity(order)),
        .copy = POOL_NEW(pool, double, spans.outer.count > 1 ? ld * order : 0),
        .shifts = POOL_NEW(pool, double, ld *TILE_REPLICATES),
        .errors = POOL_NEW(pool, double, ld),
        .n_scoring = POOL_NEW(pool, double, ld),
        .shares = POOL_NEW(pool, double, ld),
        .sums = POOL_NEW(pool, double, ld),
        .squares = POOL_NEW(pool, double, ld),
    };
    if (spans.stage == STAGE_SCORE && n_replicates > 0)
        self.counts = POOL_NEW(pool, uint8_t, n_replicates * self.count_rows);
    return self;
}

StageBytes scorer_bytes(const Job *job, const Machine *machine, const Design *design, Stage stage) {
    const StagePlan *plan = &design->stages[stage];
    const TaskSpans first = {block_span(plan->outer, 0), block_span(plan->inner, 0), stage};
    const double n_models = (double)first.outer.count;
    const double sums = VALUE_BYTES * (double)score_sums_size(job, design, stage);
    const double input =
        VALUE_BYTES * n_models * (double)score_input_size(job, design, design->lead, stage);
    const double work =
        stream_bytes(job, design) + BYTES_OF(machine_counter(machine), scorer_new, job, first,
                                             factor_order(design->model.n_columns));
    return (StageBytes){input, n_models * sums, input + n_models * sums + work,
                        design->n_models * sums};
}

static void find_shares(Scorer *self) {
    const int n = self->block.n_rows, least = self->run->job->dataset.generated ? 1 : 2;
    int n_present[MAX_READ_ROWS] = {0};
    LANES_PICK(tally_drawn)(&self->block, n_present);
    memset(self->shares, 0, sizeof(double) * self->stream->ld);
    for (int i = 0; i < n; i++) {
        self->n_scoring[i] = (double)(self->n_replicates - n_present[i]);
        if (self->n_scoring[i] >= least)
            self->shares[i] = self->stream->block.weights[i] / self->n_scoring[i];
    }
}

/* The tally reads whole vectors of rows. */
static void clear_padding(const Scorer *self, double *columns, int count) {
    const int n = self->block.n_rows, padding = (int)round_up(n, MAX_LANES) - n;
    for (int64_t j = 0; padding > 0 && j < count; j++)
        memset(columns + j * self->stream->ld + n, 0, sizeof(double) * padding);
}

/* With few weights, a product of matrices would spend half of its time on moving them. */
static Shifts shifts_of(Scorer *self, const double *weights, int n_values, int n_replicates) {
    const RowStream *stream = self->stream;
    if (self->run->design->model.type->columns && n_values <= MAX_TALLIED_WEIGHTS) {
        clear_padding(self, stream->matrix, n_values);
        return (Shifts){stream->matrix, stream->ld, weights, n_values};
    }
    clear_padding(self, self->shifts, n_replicates);
    row_stream_predict_all(stream, self->block.n_rows, n_values, weights, n_replicates,
                           self->shifts, stream->ld);
    return (Shifts){self->shifts, .ld = stream->ld};
}

static void score_replicates(Scorer *self, const double *weights, int n_values,
                             EstimateSums *sums) {
    const RowStream *stream = self->stream;
    const int n = self->block.n_rows;
    memset(self->sums, 0, sizeof(double) * stream->ld);
    memset(self->squares, 0, sizeof(double) * stream->ld);
    clear_padding(self, self->errors, 1);
    for (int64_t first = 0; first < self->n_replicates; first += TILE_REPLICATES) {
        Tile tile = self->block;
        tile.n_replicates = (int)MIN(TILE_REPLICATES, self->n_replicates - first);
        tile.counts = tile.counts ? tile.counts + first * tile.ld_counts : NULL;
        const Shifts shifts =
            shifts_of(self, weights + first * n_values, n_values, tile.n_replicates);
        LANES_PICK(tally_shifts)
        (&tile, shifts, self->errors, self->shares, self->sums, self->squares,
         sums->influences + first);
    }
    /* The variance of generated sets has divisor k, as in [3.47]. */
    const double lost_freedom = self->run->job->dataset.generated ? 0 : 1;
    for (int i = 0; i < n; i++) {
        const double k = self->n_scoring[i], weight = stream->block.weights[i];
        const bool scored = self->shares[i] > 0;
        const double mean = scored ? self->sums[i] / k : 0;
        const double scatter = self->squares[i] - k * square(mean);
        const double loss = scored ? square(self->errors[i] + mean) + scatter / k : 0;
        if (scored) {
            sums->weight += weight;
            const double variance = (scatter < 0 ? 0 : scatter) / (k - lost_freedom);
            sums->bias2 += weight * (square(self->errors[i] + mean) - lost_freedom * variance / k);
            sums->variance += weight * variance;
        }
        self->sums[i] = self->shares[i] * loss;
    }
    LANES_PICK(tally_deduct)(&self->block, self->sums, sums->influences);
}

/* The evidence fit goes last, which leaves its errors for the leave-one-out pass. */
static void score_model(Scorer *self, Scored *model, Span rows, bool last) {
    const RowStream *stream = self->stream;
    const Fit *full = &model->input.full;
    const int n = (int)rows.count, n_values = full->n_values;
    for (int estimate = full->n_estimates - 1; estimate >= 0; estimate--) {
        EstimateSums *sums = estimate_sums(&model->sums, estimate);
        memcpy(self->errors, stream->block.t, sizeof(double) * n);
        row_stream_predict(stream, n, n_values, fit_weights(full, estimate, 0), -1, self->errors);
        double train_error = 0;
        for (int i = 0; i < n; i++)
            train_error += stream->block.weights[i] * square(self->errors[i]);
        sums->train_error += train_error * sample_factor(self->set);
        if (model->input.replicates)
            score_replicates(self,
                             model->input.replicates + estimate * self->n_replicates * n_values,
                             n_values, sums);
    }
    if (!model->input.root)
        return;
    double *matrix =
        last ? stream->matrix
             : memcpy(self->copy, stream->matrix, sizeof(double) * stream->ld * n_values);
    double leverages[MAX_READ_ROWS];
    leave_one_out_scale(&model->leave_one_out, matrix, n, stream->ld);
    posterior_leverages(&model->posterior, matrix, n, stream->ld, leverages);
    for (int i = 0; i < n; i++)
        leave_one_out_add(&model->leave_one_out, &stream->block, i, rows.first + i,
                          -self->errors[i], 1 - stream->block.weights[i] * leverages[i]);
}

static void score_block(Scorer *self, Span block, const uint8_t *counts) {
    self->block = (Tile){(int)block.count, (int)self->n_replicates, counts, self->count_rows};
    if (self->n_replicates > 0)
        find_shares(self);
    for (int m = 0; m < self->n_models; m++)
        score_model(self, &self->models[m], block, m + 1 == self->n_models);
}

static bool score_each_row(Scorer *self, Span rows) {
    FOR_PARTS (counted, rows, self->count_rows) {
        for (int64_t r = 0; self->counts && r < self->n_replicates; r++)
            row_set_counts(self->set, r, counted, self->counts + r * self->count_rows);
        FOR_PARTS (block, counted, self->stream->capacity) {
            TRY(row_stream_read(self->stream, self->set, block, self->run->error));
            score_block(self, block,
                        self->counts ? self->counts + (block.first - counted.first) : NULL);
        }
    }
    return true;
}

static bool score_condensed(Scorer *self, Span rows) {
    RowStream *stream = self->stream;
    const int order = stream->order;
    Factor factor = factor_new(&self->run->pool, order);
    FactorWork work = factor_work_new(&self->run->pool, order);
    TRY(run_has_memory(self->run));
    TRY(row_stream_factor(stream, self->set, rows, &factor, &work, self->run->error));
    /* An overflow in a large model's columns must not spread to the smaller models. */
    if (!isfinite(factor.r[order * order - 1]))
        return score_each_row(self, rows);
    /* Each of the factor's rows gets the weight (sum of c) / order; the sum is r[0]^2. */
    const double root_weight = fabs(factor.r[0]) / sqrt(order);
    for (int i = 0; i < order; i++) {
        for (int64_t j = 0; j < order; j++)
            stream->matrix[j * stream->ld + i] = factor.r[j * order + i] / root_weight;
        stream->block.t[i] = stream->matrix[(int64_t)(order - 1) * stream->ld + i];
        stream->block.weights[i] = square(root_weight);
    }
    score_block(self, (Span){0, order}, NULL);
    return true;
}

static void subtract_full_fit(const ScoreInput *input, int64_t n_replicates) {
    const int n_values = input->full.n_values;
    double *weights = input->replicates;
    for (int estimate = 0; estimate < input->full.n_estimates; estimate++) {
        const double *full = fit_weights(&input->full, estimate, 0);
        for (int64_t r = 0; r < n_replicates; r++, weights += n_values)
            for (int j = 0; j < n_values; j++)
                weights[j] -= full[j];
    }
}

static void open_models(Scorer *self, Stage stage, const int *models, Pool *roots) {
    TaskRun *run = self->run;
    double *input = run->input->values, *output = run->output->values;
    for (int m = 0; m < self->n_models; m++) {
        Scored *model = &self->models[m];
        model->input = score_input_view(run->job, run->design, models[m], stage, input);
        model->sums = score_sums_view(run->job, stage, output);
        input += score_input_size(run->job, run->design, models[m], stage);
        output += score_sums_size(run->job, run->design, stage);
        subtract_full_fit(&model->input, self->n_replicates);
        if (!model->input.root)
            continue;
        model->posterior =
            fit_output_posterior(roots, run->job, &model->input.full, model->input.root);
        model->leave_one_out =
            leave_one_out_new(&run->pool, run->job, &model->input.full, model->sums.residuals);
        model->leave_one_out.scales = model_column_scales(&run->design->model, run->context);
    }
}

bool scorer_run(TaskRun *run, const RowSet *set, bool condensed) {
    const Span span = run->spans.outer;
    /* A thinned set ends before the rows that were planned. */
    const Span rows = span_part(row_set_all(set), run->spans.inner.first, run->spans.inner.count);
    const int *models = run->design->models + span.first;
    TRY(run_open_stream(run, models[span.count - 1]));

    Scorer self = scorer_new(&run->pool, run->job, run->spans, run->stream.order);
    self.run = run;
    self.stream = &run->stream;
    self.set = set;
    TRY(run_has_memory(run));
    Pool roots = {0};
    open_models(&self, run->spans.stage, models, &roots);
    const bool scored = run_has_memory(run) && succeeded(pool_status(&roots), run->error) &&
                        (condensed ? score_condensed(&self, rows) : score_each_row(&self, rows));
    /* Rows of high leverage need this room. */
    pool_release(&roots);
    payload_free(run->input);
    TRY(scored);
    for (int m = 0; m < self.n_models; m++)
        if (self.models[m].leave_one_out.n_hard > 0)
            TRY(leave_one_out_finish(&self.models[m].leave_one_out, solve_hard_rows, &run->stream,
                                     &run->stream.block, run->error));
    return true;
}
