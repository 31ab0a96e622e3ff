#include "stage/learner/learner.h"

#include "stage/bytes.h"

static const LearnerType *type_of(const Job *job, const Design *design) {
    return learner_type(&job->grid.models[design->lead]);
}

static bool holds_theta(const Job *job, const Design *design) {
    return design->kind == DESIGN_CENTRES ||
           job->dataset.train->n_rows >= (int64_t)ROWS_TO_HOLD * design->n_theta;
}

bool learner_holds_all(const Job *job, const Design *design) {
    return holds_theta(job, design) &&
           job->grid.models[design->lead].spec.shrinkage != SHRINKAGE_SPARSE;
}

double learner_seconds(const Job *job, const Design *design, double n_rows, bool warm) {
    return type_of(job, design)->fit_seconds(job, design, n_rows, warm);
}

double learner_bytes(const Job *job, const Design *design) {
    Pool counter = {.counting = true};
    (void)type_of(job, design)->work_new(&counter, job, design);
    return counter.bytes + row_stream_bytes(job, design) + panel_bytes(design) +
           VALUE_BYTES * (double)context_size(job, design);
}

bool learner_open(Learner *self, const Job *job, const Design *design, Error *error) {
    *self = (Learner){type_of(job, design), job, design, .model = design->lead};
    const bool has_basis = !model_is_process(&job->grid.models[design->lead]);
    TRY(row_stream_open(&self->stream, job, has_basis ? design->lead : CONSTANT_MODEL, NULL,
                        error));
    Pool *pool = &self->stream.pool;
    self->work = self->type->work_new(pool, job, design);
    self->tuning = pool_take(pool, context_size(job, design), sizeof(double));
    return succeeded(pool_status(pool), error);
}

void learner_close(Learner *self) {
    pool_release(&self->fit_pool);
    row_stream_close(&self->stream);
    *self = (Learner){0};
}

bool learner_load(Learner *self, const RowSet *set, Error *error) {
    return self->type->load(self, set, error);
}

static bool tune_under(Learner *self, const marlik_prior *prior, const Hyperparameters *full,
                       Error *error) {
    ThetaStart start = {.least_noise = job_fit_settings(self->job, self->design->lead).least_noise};
    if (full) {
        start.theta = full->n_theta > 0 ? full->values : NULL;
        start.lambda = full->lambda;
        start.held = holds_theta(self->job, self->design);
    }
    TRY(succeeded(self->type->tune(self, prior, &start, full), error));
    self->tuning->lambda = self->evidence.alpha / self->evidence.beta;
    self->tuning->status = self->evidence.status;
    return true;
}

bool learner_tune(Learner *self, const Hyperparameters *full, Error *error) {
    return tune_under(self, &self->job->config.prior, full, error);
}

bool learner_fit(Learner *self, const Hyperparameters *full, Fit *fit, int64_t set, Error *error) {
    const FitSettings settings = job_fit_settings(self->job, self->design->lead);
    const marlik_prior prior = fit_prior(&settings, self->n_present);
    TRY(tune_under(self, &prior, full, error));
    TRY(succeeded(fit_record(&settings, self->n_present, &self->evidence, fit, set), error));
    if (fit->details)
        *fit->details = (FitDetails){self->evidence.gamma, {.first_ln_alpha = NAN}};
    const bool all = !full || !self->job->dataset.test;
    return self->type->weights(self, all, fit_weights(fit, 0, set), error);
}
