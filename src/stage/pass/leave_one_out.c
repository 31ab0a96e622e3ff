#include "stage/pass/leave_one_out.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* The leverages sum to at most n_free, but rounding on a singular basis can make any row look hard.
 */
static int most_hard(const Posterior *shape) {
    return 2 * shape->n_free;
}

LeaveOneOut leave_one_out_new(Pool *pool, const Job *job, const Fit *fit, ResidualSums *sums) {
    const marlik_evidence evidence = fit_evidence(fit);
    const Posterior shape =
        posterior_shape(fit->n_values - 1, job->config.prior.intercept, &evidence);
    return (LeaveOneOut){
        .job = job,
        .shape = shape,
        .lambda = posterior_lambda(&evidence, job->dataset.train->n_rows, shape.n_free),
        .sums = sums,
        .hard_rows = POOL_NEW(pool, int64_t, most_hard(&shape)),
        .hard_residuals = POOL_NEW(pool, double, most_hard(&shape)),
        .hard_slacks = POOL_NEW(pool, double, most_hard(&shape)),
    };
}

void leave_one_out_scale(const LeaveOneOut *self, double *matrix, int n_rows, int64_t ld) {
    for (int j = 1; self->scales && j < self->shape.n_weights; j++)
        cblas_dscal(n_rows, self->scales[j - 1], matrix + j * ld, 1);
}

void leave_one_out_add(LeaveOneOut *self, const RowBlock *block, int64_t i, int64_t row,
                       double residual, double slack) {
    if (slack < MIN_SLACK && self->n_hard < most_hard(&self->shape))
        self->hard_rows[self->n_hard++] = row;
    else
        residuals_add(self->sums, row, block->weights[i], residual, fmax(slack, MIN_SLACK),
                      self->shape.beta);
}

bool leave_one_out_finish(LeaveOneOut *self, HardRowSolver *solve, void *context, RowBlock *block,
                          Error *error) {
    const Span all = {0, self->n_hard};
    FOR_PARTS (hard, all, hard_rows_at_once(self->shape.n_weights - 1))
        TRY(solve(self, hard, context, error));
    const RowSet set = job_rows(self->job, FULL_DATA);
    RowBlock without_inputs = {block->capacity, NULL, block->t, block->weights};
    for (int h = 0; h < self->n_hard; h++) {
        TRY(row_set_read(&set, (Span){self->hard_rows[h], 1}, &without_inputs, error));
        residuals_add(self->sums, self->hard_rows[h], block->weights[0],
                      self->hard_residuals[h] / sqrt(block->weights[0]), self->hard_slacks[h],
                      self->shape.beta);
    }
    return true;
}

typedef struct {
    Factor factor; /* of [free columns, indicators, t] */
    FactorWork work;
    double *rows; /* [stream->ld x factor.order] */
} Augmented;

static Augmented augmented_new(Pool *pool, int order, int64_t ld) {
    return (Augmented){factor_new_for(pool, order, order), factor_work_new(pool, order),
                       POOL_NEW(pool, double, ld *order)};
}

void hard_rows_reserve(Pool *counter, int order, int64_t n_rows) {
    const int n_hard = (int)MIN(hard_rows_at_once(factor_basis(order)), n_rows);
    (void)augmented_new(counter, order + n_hard, row_stream_ld(order));
}

static bool add_data_rows(const LeaveOneOut *self, Span hard, RowStream *stream,
                          Augmented *augmented, Error *error) {
    const RowSet set = job_rows(self->job, FULL_DATA);
    const int64_t ld = stream->ld, n_free = self->shape.n_free;
    double *indicators = augmented->rows + n_free * ld;
    FOR_PARTS (block, row_set_all(&set), stream->capacity) {
        int n = (int)block.count;
        TRY(row_stream_read(stream, &set, block, error));
        row_stream_weigh(stream, &n);
        leave_one_out_scale(self, stream->matrix, n, ld);
        memcpy(augmented->rows, stream->matrix + self->shape.first_free * ld,
               sizeof(double) * n_free * ld);
        for (int64_t h = 0; h < hard.count; h++)
            for (int i = 0; i < n; i++)
                indicators[h * ld + i] = self->hard_rows[hard.first + h] == block.first + i;
        memcpy(indicators + hard.count * ld, stream->matrix + (stream->order - 1) * ld,
               sizeof(double) * n);
        TRY(succeeded(
            factor_add_rows(&augmented->factor, augmented->rows, n, stream->ld, &augmented->work),
            error));
    }
    return true;
}

/* These rows are far smaller than the data's, so they keep their accuracy only if they go last. */
static bool add_prior_rows(const LeaveOneOut *self, const RowStream *stream, Augmented *augmented,
                           Error *error) {
    const int64_t ld = stream->ld, n_free = self->shape.n_free;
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

bool solve_hard_rows(LeaveOneOut *self, Span hard, void *context, Error *error) {
    RowStream *stream = context;
    const int64_t n_free = self->shape.n_free, order = n_free + hard.count + 1;
    LOCAL_POOL pool = {0};
    Augmented augmented = augmented_new(&pool, (int)order, stream->ld);
    TRY(succeeded(pool_status(&pool), error) &&
        add_data_rows(self, hard, stream, &augmented, error) &&
        add_prior_rows(self, stream, &augmented, error));
    for (int h = 0; h < hard.count; h++) {
        const double *left = augmented.factor.r + (n_free + h) * order + n_free;
        const double *target = augmented.factor.r + (order - 1) * order + n_free;
        self->hard_residuals[hard.first + h] = cblas_ddot(h + 1, left, 1, target, 1);
        self->hard_slacks[hard.first + h] = cblas_ddot(h + 1, left, 1, left, 1);
    }
    return true;
}
