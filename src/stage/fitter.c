#include "stage/fitter.h"

#include <math.h>

#include "base/status.h"

Fitter fitter_new(Pool *pool, const Job *job, int largest_model) {
    const Model *model = &job->grid.models[largest_model];
    const Config *config = &job->config;
    const int max_cols = model->n_basis + 1;
    Fitter self = {.job = job, .raw = model_is_raw(model)};
    self.reduction = reduction_new(pool, max_cols, self.raw ? ROUTE_JACOBI : ROUTE_NORMAL);
    self.batch = batch_new(pool, MIN(max_cols, MAX_BATCH_COLS));
    self.estimators = estimator_work_new(pool, max_cols, config->estimators, config->n_estimators);
    self.search_work = spectrum_work_new(pool, max_cols);
    self.statuses = POOL_NEW(pool, marlik_fit_status, config->n_estimators);
    self.lambdas = POOL_NEW(pool, double, config->n_estimators);
    for (int e = 0; self.lambdas && e < config->n_estimators; e++)
        if (config->estimators[e].method == MARLIK_RIDGE)
            self.lambdas[e] = exp(config->estimators[e].ln_lambda);
    return self;
}

static marlik_status record(FitTable *table, int64_t replicate, const marlik_evidence *fit,
                            double present) {
    fit_table_record(table, replicate, fit, present);
    return isfinite(fit->log_evidence) ? MARLIK_OK : MARLIK_NOT_FINITE;
}

static marlik_status solve_ridges(Fitter *self, FitTable *table, int64_t replicate) {
    for (int e = 0; e < table->n_fits - 1; e++)
        if (self->lambdas[e] > 0)
            PASS(reduction_weights(self->reduction, self->lambdas[e],
                                   fit_table_weights(table, 1 + e, replicate)));
    return MARLIK_OK;
}

static marlik_status solve_others(Fitter *self, const Problem *problem, FitTable *table,
                                  int64_t replicate) {
    if (table->n_fits == 1)
        return MARLIK_OK;
    PASS(estimators_solve(self->estimators, problem, fit_table_weights(table, 1, replicate),
                          table->n_replicates * table->n_weights, self->statuses));
    for (int e = 0; e < table->n_fits - 1; e++) {
        table->status[1 + e] = MAX(table->status[1 + e], self->statuses[e]);
        self->statuses[e] = MARLIK_FIT_OK;
    }
    return MARLIK_OK;
}

marlik_status fitter_full(Fitter *self, const Problem *problem, FitOutput *output) {
    bool any_ridge = false;
    for (int e = 0; e < self->job->config.n_estimators; e++)
        any_ridge |= self->lambdas[e] > 0;
    Spectrum spectrum;
    PASS((any_ridge ? reduction_compute : reduction_spectrum_only)(self->reduction, problem,
                                                                   &spectrum));
    const marlik_evidence fit =
        spectrum_maximise(&spectrum, &self->job->config.prior, self->search_work);
    PASS(record(&output->table, 0, &fit, 1));
    output->details->gamma = fit.gamma;
    spectrum_curve(&spectrum, &fit, &output->details->curve, self->search_work);
    PASS(solve_ridges(self, &output->table, 0));
    return solve_others(self, problem, &output->table, 0);
}

static double share_present(const Fitter *self, const Problem *problem) {
    return (double)problem->factor->n_rows / (double)self->job->dataset.train->n_rows;
}

static marlik_status fit_one(Fitter *self, const Problem *problem, FitTable *table,
                             int64_t replicate) {
    const double present = share_present(self, problem);
    const marlik_prior prior = replicate_prior(self->job, present);
    Spectrum spectrum;
    PASS(reduction_compute(self->reduction, problem, &spectrum));
    const marlik_evidence fit = spectrum_maximise(&spectrum, &prior, self->search_work);
    PASS(record(table, replicate, &fit, present));
    PASS(reduction_weights(self->reduction, fit.alpha / fit.beta,
                           fit_table_weights(table, 0, replicate)));
    return solve_ridges(self, table, replicate);
}

static marlik_status fit_batch(Fitter *self, FitTable *table, int64_t first) {
    Batch *batch = &self->batch;
    marlik_prior priors[BATCH_SIZE];
    marlik_evidence fits[BATCH_SIZE];
    double lambdas[BATCH_SIZE];
    for (int i = 0; i < batch->count; i++)
        priors[i] = replicate_prior(self->job, share_present(self, &batch->problems[i]));
    LANES_PICK(batch_reduce)(batch);
    spectra_maximise(batch->spectra, priors, batch->count, fits, self->search_work);
    for (int i = 0; i < batch->count; i++)
        PASS(record(table, first + i, &fits[i], share_present(self, &batch->problems[i])));
    for (int fit = 0; fit < table->n_fits; fit++) {
        if (fit > 0 && self->lambdas[fit - 1] == 0)
            continue;
        for (int i = 0; i < batch->count; i++)
            lambdas[i] = fit > 0 ? self->lambdas[fit - 1] : fits[i].alpha / fits[i].beta;
        LANES_PICK(batch_weights)(batch, lambdas, fit_table_weights(table, fit, first));
    }
    return MARLIK_OK;
}

marlik_status fitter_replicates(Fitter *self, const Factor *factors, int count, FitTable *table,
                                int64_t first) {
    Problem *problems = self->batch.problems;
    bool in_lanes = count > 1 && table->n_weights <= MAX_BATCH_COLS;
    self->batch.count = count;
    for (int i = 0; i < count; i++) {
        problems[i] =
            problem_of(&factors[i], table->n_weights - 1, self->job->config.prior.intercept);
        in_lanes = in_lanes && !(self->raw && problem_is_graded(&problems[i]));
    }
    if (in_lanes)
        PASS(fit_batch(self, table, first));
    for (int i = 0; i < count; i++) {
        if (!in_lanes)
            PASS(fit_one(self, &problems[i], table, first + i));
        PASS(solve_others(self, &problems[i], table, first + i));
    }
    return MARLIK_OK;
}
