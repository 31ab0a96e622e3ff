/* A row's error when it is left out is its residual over 1 - leverage. As the leverage nears 1 both
 * vanish and subtraction loses them. They are then taken from a QR of the penalised problem with
 * one indicator column for each such row: what is left of that column has 1 - leverage as its
 * squared norm, and the residual as its product with what is left of the target. */
#include "stage/leave_one_out.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

LeaveOneOut leave_one_out_new(Pool *pool, Pool *roots, const Job *job, const ScoreInput *input,
                              ResidualSums *sums) {
    const marlik_evidence fit = fit_table_evidence(&input->full);
    const Posterior posterior = fit_output_posterior(roots, job, &input->full, input->root);
    return (LeaveOneOut){
        .job = job,
        .posterior = posterior,
        .lambda = posterior_easing(&fit, job->dataset.train->n_rows, posterior.n_free) * fit.alpha /
                  fit.beta,
        .sums = sums,
        .hard_rows = POOL_NEW(pool, int64_t, 2 * (int64_t)input->full.n_weights),
    };
}

void leave_one_out_add(LeaveOneOut *self, const RowStream *stream, Span rows, double *matrix,
                       const double *errors) {
    double leverages[MAX_STREAM_ROWS];
    posterior_leverages(&self->posterior, matrix, (int)rows.count, stream->ld, leverages);
    for (int64_t i = 0; i < rows.count; i++) {
        const double slack = 1 - stream->block.weights[i] * leverages[i];
        /* Rounding could make any number of rows look hard on a singular basis. */
        if (slack < MIN_SLACK && self->n_hard < 2 * self->posterior.n_free)
            self->hard_rows[self->n_hard++] = rows.first + i;
        else
            residuals_add(self->sums, &self->job->dataset, &stream->block, i, rows.first + i,
                          -errors[i], fmax(slack, MIN_SLACK), self->posterior.beta);
    }
}

typedef struct {
    Factor factor; /* of [free columns, indicators, t] */
    FactorWork work;
    double *rows; /* [stream->ld x factor.order] */
} Augmented;

static bool add_data_rows(const LeaveOneOut *self, RowStream *stream, Augmented *augmented,
                          Error *error) {
    RowSource *source = self->job->dataset.train;
    const int64_t ld = stream->ld, n_free = self->posterior.n_free;
    double *indicators = augmented->rows + n_free * ld;
    for (int64_t first = 0; first < source->n_rows; first += stream->capacity) {
        const Span block = row_stream_block(stream, (Span){0, source->n_rows}, first);
        int n = (int)block.count;
        TRY(row_stream_read(stream, source, block, error));
        row_stream_weigh(stream, NULL, &n);
        memcpy(augmented->rows, stream->matrix + self->posterior.first_free * ld,
               sizeof(double) * n_free * ld);
        for (int64_t h = 0; h < self->n_hard; h++)
            for (int i = 0; i < n; i++)
                indicators[h * ld + i] = self->hard_rows[h] == first + i;
        memcpy(indicators + self->n_hard * ld, stream->matrix + (stream->order - 1) * ld,
               sizeof(double) * n);
        TRY(succeeded(
            factor_add_rows(&augmented->factor, augmented->rows, n, stream->ld, &augmented->work),
            error));
    }
    return true;
}

/* They go last: being far smaller than the data rows, they keep their relative accuracy so. */
static bool add_prior_rows(const LeaveOneOut *self, const RowStream *stream, Augmented *augmented,
                           Error *error) {
    const int64_t ld = stream->ld, n_free = self->posterior.n_free;
    int64_t first = self->job->config.prior.intercept == MARLIK_INTERCEPT_FLAT;
    for (; first < n_free; first += stream->capacity) {
        const int n = (int)MIN(stream->capacity, n_free - first);
        memset(augmented->rows, 0, sizeof(double) * ld * augmented->factor.order);
        for (int i = 0; i < n; i++)
            augmented->rows[(first + i) * ld + i] = sqrt(self->lambda);
        TRY(succeeded(
            factor_add_rows(&augmented->factor, augmented->rows, n, stream->ld, &augmented->work),
            error));
    }
    return true;
}

static bool add_hard_rows(LeaveOneOut *self, RowStream *stream, const Factor *factor,
                          Error *error) {
    const Dataset *dataset = &self->job->dataset;
    const int64_t order = factor->order, n_free = self->posterior.n_free;
    const double *target = factor->r + (order - 1) * order + n_free;
    for (int h = 0; h < self->n_hard; h++) {
        const double *left = factor->r + (n_free + h) * order + n_free;
        TRY(dataset->train->read(dataset->train, (Span){self->hard_rows[h], 1}, &stream->block,
                                 error));
        residuals_add(self->sums, dataset, &stream->block, 0, self->hard_rows[h],
                      cblas_ddot(h + 1, left, 1, target, 1) / sqrt(stream->block.weights[0]),
                      cblas_ddot(h + 1, left, 1, left, 1), self->posterior.beta);
    }
    return true;
}

static bool finish_batch(LeaveOneOut *self, RowStream *stream, Error *error) {
    const int order = self->posterior.n_free + self->n_hard + 1;
    Pool pool = {0};
    Augmented augmented = {factor_new(&pool, order), factor_work_new(&pool, order),
                           POOL_NEW(&pool, double, (int64_t)stream->ld *order)};
    const bool done = succeeded(pool_status(&pool), error) &&
                      add_data_rows(self, stream, &augmented, error) &&
                      add_prior_rows(self, stream, &augmented, error) &&
                      add_hard_rows(self, stream, &augmented.factor, error);
    pool_release(&pool);
    return done;
}

bool leave_one_out_finish(LeaveOneOut *self, RowStream *stream, Error *error) {
    const int at_once = (int)hard_rows_at_once(self->posterior.n_weights - 1);
    for (int first = 0; first < self->n_hard; first += at_once) {
        LeaveOneOut batch = *self;
        batch.hard_rows += first;
        batch.n_hard = MIN(at_once, self->n_hard - first);
        TRY(finish_batch(&batch, stream, error));
    }
    return true;
}
