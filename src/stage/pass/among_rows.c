#include "stage/pass/among_rows.h"

#include "base/status.h"
#include "infer/estimator/estimator.h"
#include "linalg/batch.h"
#include "linalg/dense.h"
#include "linalg/row_gram.h"
#include "stage/resample.h"

/* With fewer inputs, rows lie so close together that their Gram matrix is often declined. */
enum { MIN_INPUTS = 5 };

bool among_rows_suits(const Job *job, const Design *design) {
    const Model *model = &design->model;
    return model_is_ridge(model) && design->n_models == 1 && !design->grouped &&
           !job->dataset.generated && model->n_columns >= MAX(model->n_rows, MAX_BATCH_COLS) &&
           model->n_inputs >= MIN_INPUTS &&
           !estimators_use(job->config.estimators, job->config.n_estimators, FROM_FACTOR);
}

double among_rows_seconds(const Job *job, const Design *design, double *fixed) {
    const double rows = (double)design->model.n_rows, present = resample_present_rows(job);
    *fixed = stream_seconds(job, design, rows) + design->seconds.open_columns +
             level_3_seconds(design->order * square(rows), rows, 50);
    return reduction_seconds(present, present) / 2 +
           (1 + job->config.n_estimators) * 2 * rows * (design->order + rows) / LEVEL_2_RATE;
}

typedef struct {
    Backend backend;
    RowGram *gram;
    Spectrum spectrum;
    double *row_weights, *drawn_weights;
    uint8_t *counts;
} AmongRows;

static marlik_status reduce(Backend *backend, Spectrum *spectrum) {
    *spectrum = ((AmongRows *)backend)->spectrum;
    return MARLIK_OK;
}

static marlik_status ridges(Backend *backend, int count, const double *lambdas,
                            double *const *weights) {
    for (int k = 0; k < count; k++)
        PASS(row_gram_weights(((AmongRows *)backend)->gram, lambdas[k], weights[k]));
    return MARLIK_OK;
}

/* No estimator works from the factor. */
static marlik_status estimate(Backend *backend, Fit *fit, int64_t set) {
    (void)backend, (void)fit, (void)set;
    return MARLIK_OK;
}

/* Only allocates. */
static AmongRows among_rows_new(Pool *pool, const Model *model) {
    const int n = (int)model->n_rows;
    return (AmongRows){{.search_work = spectrum_work_new(pool, n),
                        .reduce = reduce,
                        .ridges = ridges,
                        .estimate = estimate},
                       row_gram_new(pool, n, model->n_columns),
                       .row_weights = POOL_NEW(pool, double, n),
                       .drawn_weights = POOL_NEW(pool, double, n),
                       .counts = POOL_NEW(pool, uint8_t, n)};
}

double among_rows_bytes(const Job *job, const Machine *machine, const Design *design) {
    return among_rows_suits(job, design)
               ? BYTES_OF(machine_counter(machine), among_rows_new, &design->model)
               : 0;
}

static bool read_rows(AmongRows *self, RowStream *stream, const RowSet *set, Error *error) {
    const Span all = row_set_all(set);
    FOR_PARTS (rows, all, stream->capacity) {
        const int n = (int)rows.count;
        TRY(row_stream_read(stream, set, rows, error));
        dense_copy(dense_of(row_gram_rows(self->gram) + rows.first, n, stream->order, all.count),
                   dense_of(stream->matrix, n, stream->order, stream->ld));
        append_values(self->row_weights + rows.first, stream->block.weights, n);
    }
    return true;
}

bool among_rows_fit(TaskRun *run, Fit *fit, bool *done) {
    const FitSettings *settings = &run->fitted.settings;
    const RowSet set = job_rows(run->job, FULL_DATA);
    const Span all = row_set_all(&set), replicates = run->spans.inner;
    LOCAL_POOL pool = {0};
    AmongRows self = among_rows_new(&pool, &run->design->model);
    TRY(succeeded(pool_status(&pool), run->error) &&
        read_rows(&self, &run->stream, &set, run->error));
    row_gram_start(self.gram, settings->prior.intercept);
    for (int64_t r = 0; r < replicates.count; r++) {
        row_set_counts(&set, replicates.first + r, all, self.counts);
        self.backend.n_rows = 0;
        for (int64_t i = 0; i < all.count; i++) {
            self.drawn_weights[i] = self.row_weights[i] * self.counts[i];
            self.backend.n_rows += self.counts[i] > 0;
        }
        TRY(succeeded(row_gram_reduce(self.gram, self.drawn_weights, &self.spectrum, &done[r]),
                      run->error));
        TRY(!done[r] || succeeded(fit_model(&self.backend, settings, fit, r), run->error));
    }
    return true;
}
