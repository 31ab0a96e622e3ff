/* Columns under one alpha, from their factor. */
#include "base/status.h"
#include "infer/fitter.h"
#include "stage/bytes.h"
#include "stage/learner/learner.h"

typedef struct {
    Factor factor;
    FactorWork factor_work;
    Posterior posterior;
} PlainWork;

bool plain_learner_open(Learner *self, const Job *job, const Design *design, const double *context,
                        Error *error) {
    *self = (Learner){&plain_learner, job, design, .model = design->lead};
    TRY(row_stream_open(&self->stream, job, design->lead, context, error));
    Pool *pool = &self->stream.pool;
    const PlainWork work = {factor_new(pool, design->order),
                            .factor_work = factor_work_new(pool, design->order)};
    self->work = POOL_NEW(pool, PlainWork, 1);
    self->tuning = POOL_NEW(pool, Hyperparameters, 1);
    TRY(succeeded(pool_status(pool), error));
    *(PlainWork *)self->work = work;
    return true;
}

/* The factor, and the posterior with its scratch. */
double plain_learner_bytes(const Job *job, const Design *design) {
    return row_stream_bytes(job, design) + panel_bytes(design) + 3 * square_bytes(design->order) +
           (design->kind == DESIGN_SPANNED ? span_bytes(job, design) : 0);
}

static bool load(Learner *self, const RowSet *set, Error *error) {
    PlainWork *work = self->work;
    factor_clear(&work->factor);
    TRY(row_stream_factor(&self->stream, set, row_set_all(set), &work->factor, &work->factor_work,
                          error));
    self->n_present = work->factor.n_rows;
    return true;
}

static marlik_status tune(Learner *self, const marlik_prior *prior, const ThetaStart *start,
                          const Hyperparameters *full) {
    PlainWork *work = self->work;
    (void)start, (void)full;
    FitSettings settings = job_fit_settings(self->job, self->model);
    settings.prior = *prior;
    settings.n_estimators = 0;
    settings.n_rows = self->n_present;
    const int n_basis = factor_basis(job_order(self->job, self->model));
    const FitShape shape = {n_basis + 1, .n_estimates = 1, .n_sets = 1};
    pool_release(&self->fit_pool);
    double *values = POOL_NEW(&self->fit_pool, double, fit_size(shape));
    PASS(pool_status(&self->fit_pool));
    Fit fit = fit_view(shape, values);
    const Problem problem = problem_of(&work->factor, n_basis, prior->intercept);
    PASS(fit_with_posterior(&self->fit_pool, &settings, &problem, &fit, &work->posterior));
    self->evidence = fit_evidence(&fit);
    return MARLIK_OK;
}

static marlik_status predict(Learner *self, int n_rows, double *means, double *variances) {
    const Posterior *posterior = &((PlainWork *)self->work)->posterior;
    RowStream *stream = &self->stream;
    Error error;
    if (!row_stream_evaluate(stream, NULL, (Span){0, n_rows}, &error))
        return MARLIK_NO_MEMORY;
    row_stream_predict(stream, n_rows, posterior->n_weights, posterior->weights, 0, means);
    posterior_leverages(posterior, stream->matrix, n_rows, stream->ld, variances);
    for (int i = 0; i < n_rows; i++)
        variances[i] /= posterior->beta;
    return MARLIK_OK;
}

const LearnerType plain_learner = {.load = load, .tune = tune, .predict = predict};
