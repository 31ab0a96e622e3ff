#include "model/fitted.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "basis/scale.h"

Fitted fitted_open(const Model *model, const FitSettings *settings, const RowSet *train,
                   const double *context) {
    return (Fitted){*model, *settings, *train, .context = context};
}

void fitted_close(Fitted *self) {
    row_stream_close(&self->stream);
    marlik_basis_free(self->basis);
    pool_release(&self->last_fit);
    pool_release(&self->last_set);
    pool_release(&self->pool);
    *self = (Fitted){0};
}

/* ---- Fitting ---- */

static bool ensure_work(Fitted *self, Error *error) {
    if (self->work)
        return true;
    if (self->model.type->searches)
        self->found = pool_take(&self->pool, self->model.context_size, sizeof(double));
    self->work = self->model.type->work_new(&self->pool, &self->model);
    return succeeded(pool_status(&self->pool), error);
}

bool fitted_take_rows(Fitted *self, const RowSet *rows, Error *error) {
    RowStream *stream = &self->stream;
    self->lacks_levels = rows->replicate < FULL_DATA && rows->resampling.groups_are_levels;
    TRY(ensure_work(self, error));
    TRY(stream->model || row_stream_open(stream, &self->model, self->context, &self->train, error));
    if (model_reads_rows(&self->model))
        return self->model.type->load(self, rows, error);
    pool_release(&self->last_set);
    Factor *factor = POOL_NEW(&self->last_set, Factor, 1);
    const Factor empty = factor_new(&self->last_set, stream->order);
    FactorWork work = factor_work_new(&self->last_set, stream->order);
    TRY(succeeded(pool_status(&self->last_set), error));
    *factor = empty;
    TRY(row_stream_factor(stream, rows, row_set_all(rows), factor, &work, error));
    fitted_take_factor(self, factor);
    return true;
}

void fitted_take_factor(Fitted *self, Factor *factor) {
    self->factor = factor;
    self->n_present = factor->n_rows;
}

bool fitted_fit(Fitted *self, FitRequest request, Error *error) {
    FitSettings settings = self->settings;
    if (!request.is_replicate)
        settings.n_rows = self->n_present;
    if (!request.record)
        settings.n_estimators = 0;
    pool_release(&self->last_fit);
    return ensure_work(self, error) &&
           succeeded(self->model.type->fit(self, &settings, &request), error);
}

bool fitted_fit_rows(Fitted *self, const RowSet *rows, Error *error) {
    return fitted_take_rows(self, rows, error) && fitted_fit(self, (FitRequest){0}, error);
}

bool fitted_fit_replicates(Fitted *self, Factor *factors, int count, Fit *record, int64_t first,
                           Error *error) {
    const ModelType *type = self->model.type;
    if (type->fit_replicates)
        return ensure_work(self, error) &&
               succeeded(type->fit_replicates(self, factors, count, record, first), error);
    for (int i = 0; i < count; i++) {
        fitted_take_factor(self, &factors[i]);
        TRY(fitted_fit(self, (FitRequest){true, .record = record, .set = first + i}, error));
    }
    return true;
}

bool fitted_predict_rows(Fitted *self, const RowSet *rows, double *means, double *variances,
                         Error *error) {
    RowBlock *block = &self->stream.block;
    FOR_PARTS (part, row_set_all(rows), block->capacity)
        TRY(row_set_read(rows, part, block, error) &&
            self->model.type->held_out(self, (int)part.count, means + part.first,
                                       variances ? variances + part.first : NULL, error));
    return true;
}

bool fitted_predict_absent(Fitted *self, const RowSet *set, Span rows, bool with_variances,
                           AbsentRows *absent, Error *error) {
    RowBlock *block = &self->stream.block;
    RowSet whole = *set;
    whole.replicate = FULL_DATA;
    uint8_t counts[MAX_READ_ROWS];
    row_set_counts(set, set->replicate, rows, counts);
    TRY(row_set_read(&whole, rows, block, error));
    int n = 0;
    for (int i = 0; i < rows.count; i++) {
        if (counts[i] > 0)
            continue;
        for (int64_t d = 0; d < self->model.n_inputs; d++)
            block->x[d * block->capacity + n] = block->x[d * block->capacity + i];
        block->t[n] = block->t[i];
        block->weights[n] = block->weights[i];
        absent->places[n++] = rows.first + i;
    }
    absent->count = n;
    return n == 0 || self->model.type->held_out(self, n, absent->means,
                                                with_variances ? absent->variances : NULL, error);
}

void fitted_keep_last_fit(Fitted *self, double *context) {
    if (self->found)
        self->context = memcpy(context, self->found, sizeof(double) * self->model.context_size);
    const Fitted kept = {self->model, self->settings, self->train, self->context, .fit = self->fit};
    fitted_close(self);
    *self = kept;
}

marlik_status fitted_column_posterior(const Fitted *self, Pool *pool, Factor *factor,
                                      Posterior *posterior) {
    *posterior = self->column_posterior;
    if (posterior->root)
        return MARLIK_OK;
    const double *scales = model_column_scales(&self->model, self->context);
    const int n_columns = self->model.n_columns;
    for (int64_t j = 1; scales && j <= n_columns; j++)
        cblas_dscal((int)j + 1, scales[j - 1], factor->r + j * factor->order, 1);
    const Problem problem = problem_of(factor, n_columns, self->settings.prior.intercept);
    return posterior_create(pool, &problem, &self->fit, posterior);
}

/* A fold that stops early stays near a theta that has seen its held-out rows. That matters more on
 * few rows. */
ThetaStart fitted_theta_start(const Fitted *self, const FitRequest *request) {
    enum { MANY_ROWS = 1000 };
    const double share = request->is_replicate ? 1 : fmin((double)self->n_present / MANY_ROWS, 1);
    const Hyperparameters *full = fitted_hyperparameters(self);
    ThetaStart start = {.least_noise = self->settings.least_noise, self->settings.leeway};
    if (full) {
        start.leeway = fmax(start.leeway, share * USUAL_LEEWAY);
        start.theta = full->n_theta > 0 ? full->theta : NULL;
        start.lambda = full->lambda;
        start.held = self->model.holds_theta;
    }
    return start;
}

marlik_status fitted_record(Fitted *self, const FitSettings *settings, const FitRequest *request,
                            const double *weights) {
    Fit *record = request->record;
    if (self->found) {
        self->found->lambda = self->fit.alpha / self->fit.beta;
        self->found->status = self->fit.status;
    }
    if (!record)
        return MARLIK_OK;
    if (record->details)
        *record->details = (FitDetails){self->fit.gamma, {.first_ln_alpha = NAN}};
    if (weights)
        memcpy(fit_weights(record, 0, request->set), weights, sizeof(double) * record->n_values);
    return fit_record(settings, self->n_present, &self->fit, record, request->set);
}

/* ---- The posterior ---- */

void fitted_set_evidence(Fitted *self, const marlik_evidence *fit) {
    const marlik_prior *prior = &self->settings.prior;
    const int64_t n = self->model.n_rows - (prior->intercept == MARLIK_INTERCEPT_FLAT);
    self->fit = *fit;
    self->n = (double)n;
    self->degrees_of_freedom =
        prior->beta > 0 || fit->beta == prior->max_beta ? INFINITY : (double)MAX(n, 1);
}

bool fitted_restore(Fitted *self, const FitRemains *remains, Error *error) {
    return (self->model.spec.n_parts == 0 ||
            succeeded(model_basis(&self->model, &self->basis), error)) &&
           self->model.type->restore(self, remains, error);
}

bool fitted_fit_whole(Fitted *self, double *context, Error *error) {
    if (self->model.type->find) {
        TRY(self->model.type->find(&self->model, &self->settings, &self->train, context, error));
        self->context = context;
    }
    TRY(fitted_fit_rows(self, &self->train, error));
    LOCAL_POOL rows = self->last_set;
    const FitRemains remains = {.factor = self->factor};
    self->last_set = (Pool){0};
    fitted_keep_last_fit(self, context);
    return fitted_restore(self, &remains, error);
}

marlik_status fitted_add_rows(Fitted *self, InputBlock rows, const double *t,
                              const double *weights) {
    self->n += rows.n;
    return posterior_type(self)->add_rows(self, rows, t, weights);
}

marlik_status fitted_finish_rows(Fitted *self) {
    return posterior_type(self)->finish_rows ? posterior_type(self)->finish_rows(self) : MARLIK_OK;
}

int fitted_obstacle(const Fitted *self, const double *x, int row) {
    for (int input = 0; input < self->model.n_inputs; input++)
        if (scale_needs_positive(&self->model.scales[input]) && x[input * NEW_ROWS + row] <= 0)
            return input;
    return -1;
}

const char *fitted_undefined_term(const Fitted *self, const double *x, int row) {
    return self->basis ? basis_undefined_term(self->basis, x + row, NEW_ROWS) : NULL;
}

/* If the model holds, F = chi2 / n_added follows Fisher's law, whose cube root is nearly normal
 * (Paulson 1942). It must be past that law's 99.9%, and large enough to matter: twice the noise
 * variance, which leaves a 95% interval 83%, beside one row at 8 sd. */
bool fitted_is_refuted(const Fitted *self, int64_t n_added) {
    const double n = (double)n_added, root = cbrt(self->chi2 / n);
    const double a = 2 / (9 * n), b = 2 / (9 * fmax(self->degrees_of_freedom, 3));
    return self->chi2 > 2 * n + 64 && (1 - b) * root - (1 - a) > 3.09 * sqrt(a + b * square(root));
}
