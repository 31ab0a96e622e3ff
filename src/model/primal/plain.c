#include "model/primal/plain.h"

#include "base/status.h"
#include "infer/fitter.h"
#include "model/primal/terms.h"
#include "model/primal/without.h"

bool basis_columns_open(RowStream *stream, Error *error) {
    return succeeded(model_basis(stream->model, &stream->basis), error);
}

bool basis_columns_evaluate(RowStream *stream, const RowSet *set, Span rows, double *out,
                            Error *error) {
    (void)set, (void)error;
    marlik_basis_evaluate(stream->basis, rows.count, stream->block.x, stream->block.capacity, out,
                          stream->ld);
    return true;
}

bool basis_read_rows(const Model *model, marlik_basis *basis, const RowSet *set, double *phi,
                     double *targets, double *weights, Error *error) {
    enum { BLOCK_ROWS = 64 };
    const Span all = row_set_all(set);
    LOCAL_POOL pool = {0};
    RowBlock block = row_block_create(&pool, BLOCK_ROWS, model->n_inputs);
    TRY(succeeded(pool_status(&pool), error));
    FOR_PARTS (rows, all, BLOCK_ROWS) {
        TRY(row_set_read(set, rows, &block, error));
        marlik_basis_evaluate(basis, rows.count, block.x, BLOCK_ROWS, phi + rows.first, all.count);
        if (targets)
            row_block_copy_targets(&block, rows, targets, weights);
    }
    return true;
}

static bool suits(const Model *model) {
    return !model->spec.is_process;
}

static void shape(Model *model) {
    model->n_columns = model->n_basis;
}

ModelSeconds plain_seconds(const Model *model) {
    const double order = factor_order(model->n_columns), n_rows = (double)model->n_rows;
    return (ModelSeconds){
        .mean = 2e-9 * ((double)model->n_basis + model->n_inputs),
        .without = qr_seconds(fmin(order, n_rows), order) + reduction_seconds(n_rows, order),
        .restore = stacking_seconds(order),
    };
}

double plain_fit_seconds(const Model *model, const FitSettings *settings, double n_rows,
                         bool warm) {
    (void)warm;
    return fitter_seconds(settings, factor_order(model->n_columns), n_rows);
}

double replicate_gram_seconds(const Model *model, double n_rows) {
    const double smaller = fmin(model->n_basis, n_rows), larger = fmax(model->n_basis, n_rows);
    return level_3_seconds(larger * square(smaller), smaller + 1, 50);
}

double plain_replicate_seconds(const Model *model, double n_rows) {
    const double smaller = fmin(model->n_basis, n_rows);
    return replicate_gram_seconds(model, n_rows) + reduction_seconds(smaller, smaller);
}

ModelBytes plain_bytes(const Model *model, const FitSettings *settings, Pool counter) {
    const int order = factor_order(model->n_columns);
    const double fit = BYTES_OF(counter, fitter_new, settings, model->n_columns);
    const double restore = BYTES_OF(counter, factor_new_for, order, order) +
                           BYTES_OF(counter, basis_posterior_reserve, model->n_columns);
    return (ModelBytes){.fit = fit,
                        .held_out =
                            fmax(fit, BYTES_OF(counter, posterior_reserve, model->n_columns)),
                        .sweep = restore,
                        .save = restore};
}

/* To be saved it is not restored, as its root is made from the factor itself. */
static ModelBytes bytes(const Model *model, const FitSettings *settings, Pool counter) {
    ModelBytes need = plain_bytes(model, settings, counter);
    need.without = BYTES_OF(counter, basis_without_reserve, model, settings);
    need.save -= BYTES_OF(counter, factor_new, factor_order(model->n_columns));
    return need;
}

/* One fit makes its own fitter, to free it before the posterior. Replicates keep this one. */
void *plain_work_new(Pool *pool, const Model *model) {
    (void)model;
    return POOL_NEW(pool, Fitter, 1);
}

marlik_status plain_fit(Fitted *self, const FitSettings *settings, const FitRequest *request) {
    const int n_columns = self->model.n_columns;
    Fit own, *fit = request->record ? request->record : &own;
    if (!request->record)
        PASS(fit_new(&self->last_fit, (FitShape){n_columns + 1, 1, .n_sets = 1}, &own));
    const Problem problem = problem_of(self->factor, n_columns, settings->prior.intercept);
    PASS(fit_with_posterior(&self->last_fit, settings, &problem, fit, &self->column_posterior));
    self->fit = fit_evidence(fit);
    return MARLIK_OK;
}

marlik_status plain_fit_replicates(Fitted *self, const Factor *factors, int count, Fit *record,
                                   int64_t first) {
    Fitter *fitter = self->work;
    if (!fitter->reduction) {
        *fitter = fitter_new(&self->pool, &self->settings, self->model.n_columns);
        PASS(pool_status(&self->pool));
    }
    return fitter_sets(fitter, factors, count, record, first);
}

bool plain_held_out(Fitted *self, int n_rows, double *means, double *variances, Error *error) {
    const Posterior *posterior = &self->column_posterior;
    RowStream *stream = &self->stream;
    TRY(row_stream_evaluate(stream, NULL, (Span){0, n_rows}, error));
    row_stream_predict(stream, n_rows, posterior->n_weights, posterior->weights, 0, means);
    if (variances)
        posterior_leverages(posterior, stream->matrix, n_rows, stream->ld, variances);
    for (int i = 0; variances && i < n_rows; i++)
        variances[i] /= posterior->beta;
    return true;
}

static const ColumnsType columns = {.open = basis_columns_open, .evaluate = basis_columns_evaluate};

const ModelType plain_type = {
    .distributes = true,
    .size_noun = "functions",
    .suits = suits,
    .shape = shape,
    .seconds = plain_seconds,
    .fit_seconds = plain_fit_seconds,
    .replicate_seconds = plain_replicate_seconds,
    .bytes = bytes,
    .columns = &columns,
    .work_new = plain_work_new,
    .fit = plain_fit,
    .fit_replicates = plain_fit_replicates,
    .held_out = plain_held_out,
    .without = basis_without,
    .restore = terms_restore,
    .posterior = &terms_posterior,
};
