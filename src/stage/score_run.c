/* One pass over some rows for the errors of some models: in training, with each row left out, and
 * across the replicates. A replicate is held as its shift from the full fit, so that a variance far
 * below the noise loses no digits. */
#include <cblas.h>
#include <math.h>
#include <string.h>

#include "rows/bootstrap.h"
#include "stage/leave_one_out.h"
#include "stage/stages.h"
#include "vector/tally.h"

enum { TILE_REPLICATES = 64 };

typedef struct {
    ScoreInput input;
    ScoreSums sums;
    LeaveOneOut leave_one_out;
} Scored;

typedef struct {
    TaskRun *run;
    RowStream *stream;
    RowSource *source;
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

static void find_shares(Scorer *self) {
    const int n = self->block.n_rows, least = self->run->job->dataset.generated ? 1 : 2;
    int n_present[MAX_STREAM_ROWS] = {0};
    for (int64_t r = 0; self->counts && r < self->n_replicates; r++)
        for (int i = 0; i < n; i++)
            n_present[i] += self->block.counts[r * self->count_rows + i] > 0;
    memset(self->shares, 0, sizeof(double) * self->stream->ld);
    for (int i = 0; i < n; i++) {
        self->n_scoring[i] = (double)(self->n_replicates - n_present[i]);
        if (self->n_scoring[i] >= least)
            self->shares[i] = self->stream->block.weights[i] / self->n_scoring[i];
    }
}

static void score_replicates(Scorer *self, const double *weights, int n_weights, FitSums *sums) {
    const RowStream *stream = self->stream;
    const int n = self->block.n_rows;
    const size_t padding = sizeof(double) * (round_up(n, MAX_LANES) - n);
    memset(self->sums, 0, sizeof(double) * stream->ld);
    memset(self->squares, 0, sizeof(double) * stream->ld);
    memset(self->errors + n, 0, padding);
    for (int64_t first = 0; first < self->n_replicates; first += TILE_REPLICATES) {
        Tile tile = self->block;
        tile.n_replicates = (int)MIN(TILE_REPLICATES, self->n_replicates - first);
        tile.counts = tile.counts ? tile.counts + first * tile.ld_counts : NULL;
        for (int64_t r = 0; first == 0 && padding > 0 && r < tile.n_replicates; r++)
            memset(self->shifts + r * stream->ld + n, 0, padding);
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, tile.n_replicates, n_weights, 1,
                    stream->matrix, stream->ld, weights + first * n_weights, n_weights, 0,
                    self->shifts, stream->ld);
        LANES_PICK(tally_shifts)
        (&tile, self->shifts, stream->ld, self->errors, self->shares, self->sums, self->squares,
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
    const FitTable *full = &model->input.full;
    const int n = (int)rows.count, n_weights = full->n_weights;
    for (int fit = full->n_fits - 1; fit >= 0; fit--) {
        FitSums *sums = fit_sums(&model->sums, fit);
        memcpy(self->errors, stream->block.t, sizeof(double) * n);
        cblas_dgemv(CblasColMajor, CblasNoTrans, n, n_weights, 1, stream->matrix, stream->ld,
                    fit_table_weights(full, fit, 0), 1, -1, self->errors, 1);
        double train_error = 0;
        for (int i = 0; i < n; i++)
            train_error += stream->block.weights[i] * square(self->errors[i]);
        sums->train_error += train_error;
        if (model->input.replicates)
            score_replicates(self, model->input.replicates + fit * self->n_replicates * n_weights,
                             n_weights, sums);
    }
    if (!model->input.root)
        return;
    double *matrix =
        last ? stream->matrix
             : memcpy(self->copy, stream->matrix, sizeof(double) * stream->ld * n_weights);
    leave_one_out_add(&model->leave_one_out, stream, rows, matrix, self->errors);
}

static void score_block(Scorer *self, Span block, const uint8_t *counts) {
    self->block = (Tile){(int)block.count, (int)self->n_replicates, counts, self->count_rows};
    if (self->n_replicates > 0)
        find_shares(self);
    for (int m = 0; m < self->n_models; m++)
        score_model(self, &self->models[m], block, m + 1 == self->n_models);
}

/* At most count_rows rows. */
static bool score_span(Scorer *self, Span rows) {
    for (int64_t r = 0; self->counts && r < self->n_replicates; r++)
        bootstrap_counts(self->run->job->config.seed, r, self->source->n_rows, rows,
                         self->counts + r * self->count_rows);
    for (int64_t at = 0; at < rows.count; at += self->stream->capacity) {
        const Span block = row_stream_block(self->stream, rows, rows.first + at);
        TRY(row_stream_read(self->stream, self->source, block, self->run->error));
        score_block(self, block, self->counts ? self->counts + at : NULL);
    }
    return true;
}

static bool score_each_row(Scorer *self, Span rows) {
    for (int64_t at = 0; at < rows.count; at += self->count_rows)
        TRY(score_span(self, (Span){rows.first + at, MIN(self->count_rows, rows.count - at)}));
    return true;
}

static bool score_condensed(Scorer *self, Span rows) {
    RowStream *stream = self->stream;
    const int order = stream->order;
    Factor factor = factor_new(&self->run->pool, order);
    FactorWork work = factor_work_new(&self->run->pool, order);
    TRY(run_has_memory(self->run));
    TRY(row_stream_factor(stream, self->source, rows, 0, FULL_DATA, &factor, &work,
                          self->run->error));
    /* An overflow in a large model's columns must not spread to the smaller models. */
    if (!isfinite(factor.r[order * order - 1]))
        return score_each_row(self, rows);
    /* The factor's rows share the total weight, whose root is its first entry, equally. */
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
    const int n_weights = input->full.n_weights;
    double *weights = input->replicates;
    for (int fit = 0; fit < input->full.n_fits; fit++) {
        const double *full = fit_table_weights(&input->full, fit, 0);
        for (int64_t r = 0; r < n_replicates; r++, weights += n_weights)
            for (int j = 0; j < n_weights; j++)
                weights[j] -= full[j];
    }
}

static void open_models(Scorer *self, const int *models, Pool *roots) {
    TaskRun *run = self->run;
    const Stage stage = (Stage)run->task.stage;
    double *input = run->input->values, *output = run->output->values;
    for (int m = 0; m < self->n_models; m++) {
        Scored *model = &self->models[m];
        model->input = score_input_view(run->job, models[m], run->design->grouped, stage, input);
        model->sums = score_sums_view(run->job, stage, output);
        input += score_input_size(run->job, models[m], run->design->grouped, stage);
        output += score_sums_size(run->job, stage);
        subtract_full_fit(&model->input, self->n_replicates);
        if (model->input.root)
            model->leave_one_out = leave_one_out_new(&run->pool, roots, run->job, &model->input,
                                                     model->sums.residuals);
    }
}

bool run_score(TaskRun *run) {
    const Job *job = run->job;
    const bool training = run->task.stage == STAGE_SCORE;
    const Span span = score_models(run->design, run->task),
               rows = score_rows(run->design, run->task);
    const int *models = run->design->models + span.first;
    TRY(row_stream_open(&run->stream, job, models[span.count - 1], run->error));

    Pool *pool = &run->pool;
    const int64_t ld = run->stream.ld,
                  n_replicates = scored_replicates(job, (Stage)run->task.stage);
    Scorer self = {
        .run = run,
        .stream = &run->stream,
        .source = training ? job->dataset.train : job->dataset.test,
        .models = POOL_NEW(pool, Scored, span.count),
        .n_models = (int)span.count,
        .n_replicates = n_replicates,
        .count_rows = score_count_rows(run->stream.order, n_replicates, rows.count),
        .copy = POOL_NEW(pool, double, span.count > 1 ? ld * run->stream.order : 0),
        .shifts = POOL_NEW(pool, double, ld *TILE_REPLICATES),
        .errors = POOL_NEW(pool, double, ld),
        .n_scoring = POOL_NEW(pool, double, ld),
        .shares = POOL_NEW(pool, double, ld),
        .sums = POOL_NEW(pool, double, ld),
        .squares = POOL_NEW(pool, double, ld),
    };
    if (training && n_replicates > 0)
        self.counts = POOL_NEW(pool, uint8_t, n_replicates * self.count_rows);
    TRY(run_has_memory(run));
    Pool roots = {0};
    open_models(&self, models, &roots);
    const bool condensed = !training && holdout_is_condensed(job, run->stream.order, rows.count);
    const bool scored = run_has_memory(run) && succeeded(pool_status(&roots), run->error) &&
                        (condensed ? score_condensed(&self, rows) : score_each_row(&self, rows));
    /* Rows of high leverage need this room. */
    pool_release(&roots);
    payload_free(run->input);
    TRY(scored);
    for (int m = 0; m < self.n_models; m++)
        TRY(leave_one_out_finish(&self.models[m].leave_one_out, &run->stream, run->error));
    return true;
}
