#include "model/primal/shrunk.h"

#include <string.h>

#include "base/status.h"
#include "model/primal/plain.h"
#include "model/primal/terms.h"
#include "model/primal/without.h"

static const double *scales_of(const Model *model, const double *context) {
    return ((const Hyperparameters *)context)->theta + model->n_theta;
}

const ColumnsType shrunk_columns = {
    .open = basis_columns_open, .evaluate = basis_columns_evaluate, .scales = scales_of};

/* With no functions, any shrinkage is uniform. */
bool shrunk_suits(const Model *model) {
    return model->spec.shrinkage != SHRINKAGE_UNIFORM && model->n_basis > 0;
}

/* A sparse model can do without a theta that is past the limit, and always chooses its terms
 * afresh. */
void shrunk_shape(Model *model) {
    const bool has_theta = shrinkage_type(model->spec.shrinkage)->needs_theta ||
                           theta_is_within_limit(&model->outline);
    model->n_columns = model->n_basis;
    model->n_theta = has_theta ? (int)MIN(traits_most_theta(&model->outline), INT32_MAX) : 0;
    model->context_size = DOUBLES_IN(Hyperparameters) + model->n_theta + model->n_basis;
    model->holds_theta = model->n_rows >= (int64_t)ROWS_TO_HOLD_THETA * model->n_theta;
    model->needs_folds = !model->holds_theta || model->spec.shrinkage == SHRINKAGE_SPARSE;
}

int shrunk_count_functions(const Model *model, const double *context) {
    if (model->spec.shrinkage != SHRINKAGE_SPARSE)
        return model->n_basis;
    int count = 0;
    for (int j = 0; j < model->n_basis; j++)
        count += scales_of(model, context)[j] != 0;
    return count;
}

double shrunk_fit_seconds(const Model *model, const FitSettings *settings, double n_rows,
                          bool warm) {
    (void)settings;
    const ShrinkageShape shape = {model->outline, (int64_t)ceil(n_rows), model->is_dual};
    return shrinkage_type(model->spec.shrinkage)->seconds(&shape, warm);
}

ModelSeconds shrunk_seconds(const Model *model) {
    ModelSeconds seconds = plain_seconds(model);
    seconds.without = shrunk_fit_seconds(model, NULL, (double)model->n_rows, false);
    return seconds;
}

double shrunk_replicate_seconds(const Model *model, double n_rows) {
    const ShrinkageShape shape = {model->outline, (int64_t)n_rows,
                                  model->outline.n_terms >= (int64_t)n_rows};
    return replicate_gram_seconds(model, n_rows) +
           shrinkage_type(model->spec.shrinkage)->seconds(&shape, true);
}

ShrunkWork shrunk_work(Pool *pool, const Model *model) {
    const ShrinkageShape shape = {model->outline, model->n_rows, model->is_dual};
    return (ShrunkWork){.solver = shrinkage_solver_new(pool, model->spec.shrinkage, &shape)};
}

static void *work_new(Pool *pool, const Model *model) {
    const ShrunkWork work = shrunk_work(pool, model);
    return POOL_COPY(pool, work);
}

static ModelBytes bytes(const Model *model, const FitSettings *settings, Pool counter) {
    ModelBytes need = plain_bytes(model, settings, counter);
    need.fit = BYTES_OF(counter, work_new, model);
    need.held_out = need.fit + BYTES_OF(counter, basis_posterior_reserve, model->n_basis);
    need.without = BYTES_OF(counter, basis_without_reserve, model, settings);
    return need;
}

static marlik_status learn_terms(const Model *model, ShrunkWork *work) {
    marlik_basis *own = NULL;
    if (!model->given_basis)
        PASS(model_basis(model, &own));
    const marlik_status status =
        shrinkage_set_terms(work->solver, own ? own : model->given_basis, NULL);
    marlik_basis_free(own);
    work->knows_terms = true;
    return status;
}

marlik_status shrunk_search(Fitted *self, const FitSettings *settings, const FitRequest *request,
                            const RotatedRows *rows) {
    ShrunkWork *work = self->work;
    const marlik_prior prior = fit_prior(settings, self->n_present);
    const ThetaStart start = fitted_theta_start(self, request);
    ShrinkageFit result;
    if (!work->knows_terms)
        PASS(learn_terms(&self->model, work));
    PASS(shrinkage_fit(work->solver, rows, &prior, &start, &result));
    Hyperparameters *found = self->found;
    self->fit = result.evidence;
    work->weights = result.weights;
    found->laplace = result.laplace;
    found->n_theta = result.n_theta;
    if (result.n_theta > 0)
        memcpy(found->theta, result.warm.theta, sizeof(double) * result.n_theta);
    memcpy(found->theta + self->model.n_theta, result.scales, sizeof(double) * self->model.n_basis);
    return fitted_record(self, settings, request, result.weights);
}

static marlik_status fit(Fitted *self, const FitSettings *settings, const FitRequest *request) {
    const RotatedRows rows = rotated_from_factor(self->factor, self->model.n_basis);
    return shrunk_search(self, settings, request, &rows);
}

/* Under any other prior, a level that the fold lacks keeps its variance. A sparse model drops it,
 * so its rows are predicted as those of an unseen level are. */
bool shrunk_held_out(Fitted *self, int n_rows, double *means, double *variances, Error *error) {
    const ShrunkWork *work = self->work;
    RowStream *stream = &self->stream;
    const RowBlock *block = &stream->block;
    const bool are_unseen = self->lacks_levels && self->model.spec.shrinkage == SHRINKAGE_SPARSE;
    const int input = self->train.resampling.level_input;
    for (int row = 0; are_unseen && row < n_rows; row++)
        block->x[input * block->capacity + row] = self->model.scales[input].n_levels;
    TRY(row_stream_evaluate(stream, NULL, (Span){0, n_rows}, error));
    TRY(succeeded(shrinkage_predict(work->solver, stream->matrix + stream->ld, n_rows, stream->ld,
                                    means, variances),
                  error));
    LOCAL_POOL pool = {0};
    double *values = POOL_NEW(&pool, double, are_unseen ? self->model.n_basis : 0);
    TRY(succeeded(pool_status(&pool), error));
    for (int row = 0; are_unseen && variances && row < n_rows; row++)
        variances[row] += unseen_sparse_variance(stream->basis, work->weights + 1, block->x + row,
                                                 block->capacity, values);
    return true;
}

const ModelType shrunk_type = {
    .is_tuned = true,
    .searches = true,
    .max_theta = MAX_THETA,
    .size_noun = "functions",
    .suits = shrunk_suits,
    .shape = shrunk_shape,
    .count_functions = shrunk_count_functions,
    .seconds = shrunk_seconds,
    .fit_seconds = shrunk_fit_seconds,
    .replicate_seconds = shrunk_replicate_seconds,
    .bytes = bytes,
    .columns = &shrunk_columns,
    .work_new = work_new,
    .fit = fit,
    .held_out = shrunk_held_out,
    .without = basis_without,
    .restore = terms_restore,
    .posterior = &terms_posterior,
};
