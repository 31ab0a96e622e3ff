/* A basis under a tuned prior with M >= N, which is fitted from Phi itself at O(N^2 M). */
#include "model/dual/span.h"
#include "model/primal/plain.h"
#include "model/primal/shrunk.h"
#include "model/primal/terms.h"
#include "model/primal/without.h"

/* Every row, whether or not it is in the set. */
typedef struct {
    double *phi, *targets, *weights;
    double *rotated;
} BasisRows;

typedef struct {
    ShrunkWork shrunk;
    BasisRows rows;
} DualWork;

static BasisRows basis_rows_new(Pool *pool, const Model *model) {
    return (BasisRows){POOL_NEW(pool, double, model->n_rows * model->n_basis),
                       POOL_NEW(pool, double, model->n_rows), POOL_NEW(pool, double, model->n_rows),
                       POOL_NEW(pool, double, model->n_rows *factor_order(model->n_basis))};
}

static RowTargets targets_of(const Model *model, const BasisRows *rows) {
    return (RowTargets){(int)model->n_rows, rows->targets, rows->weights};
}

static RotatedRows rotate(const Model *model, const BasisRows *rows) {
    const RowTargets targets = targets_of(model, rows);
    return rotated_from_rows(rows->phi, model->n_rows, model->n_basis, &targets, rows->rotated);
}

static bool suits(const Model *model) {
    return model->is_dual && shrunk_suits(model);
}

static ModelSeconds seconds(const Model *model) {
    ModelSeconds cost = shrunk_seconds(model);
    cost.restore = row_span_seconds(factor_order(model->n_basis), (double)model->n_rows);
    return cost;
}

static void *work_new(Pool *pool, const Model *model) {
    const DualWork work = {shrunk_work(pool, model), basis_rows_new(pool, model)};
    return POOL_COPY(pool, work);
}

/* Held-out and left-out errors make a posterior while the workspace is held. */
static ModelBytes bytes(const Model *model, const FitSettings *settings, Pool counter) {
    const double posterior = BYTES_OF(counter, span_posterior_reserve, model);
    const double fit = BYTES_OF(counter, work_new, model) + posterior;
    const double restore = BYTES_OF(counter, basis_rows_new, model) + posterior;
    return (ModelBytes){.fit = fit,
                        .held_out = fit,
                        .without = BYTES_OF(counter, basis_without_reserve, model, settings),
                        .sweep = restore,
                        .save = restore};
}

static bool load(Fitted *self, const RowSet *set, Error *error) {
    const BasisRows *rows = &((DualWork *)self->work)->rows;
    TRY(basis_read_rows(&self->model, self->stream.basis, set, rows->phi, rows->targets,
                        rows->weights, error));
    self->n_present = 0;
    for (int64_t i = 0; i < self->model.n_rows; i++)
        self->n_present += rows->weights[i] > 0;
    return true;
}

static marlik_status fit(Fitted *self, const FitSettings *settings, const FitRequest *request) {
    const RotatedRows rows = rotate(&self->model, &((DualWork *)self->work)->rows);
    return shrunk_search(self, settings, request, &rows);
}

static marlik_status leave_one_out(Fitted *self, double *residuals, double *variances) {
    const DualWork *work = self->work;
    const RowTargets targets = targets_of(&self->model, &work->rows);
    return shrinkage_leave_one_out(work->shrunk.solver, work->rows.phi, targets.count, &targets,
                                   residuals, variances);
}

/* A fit that leaves terms out has a posterior over the others, and so ends as a primal model. */
static bool restore(Fitted *self, const FitRemains *remains, Error *error) {
    (void)remains;
    Model *model = &self->model;
    const double *scales = model_column_scales(model, self->context);
    for (int j = 0; j < model->n_basis; j++)
        model->is_dual &= scales[j] > 0;
    model->type = model->is_dual ? model->type : &shrunk_type;
    (model->is_dual ? span_space_new : terms_space_new)(self);

    LOCAL_POOL pool = {0};
    const BasisRows rows = basis_rows_new(&pool, model);
    TRY(succeeded(pool_status(&self->pool), error) && succeeded(pool_status(&pool), error));
    TRY(basis_read_rows(model, self->basis, &self->train, rows.phi, rows.targets, rows.weights,
                        error));
    const RotatedRows rotated = rotate(model, &rows);
    return succeeded(weight_space_solve(self, &rotated), error);
}

const ModelType shrunk_dual_type = {
    .is_tuned = true,
    .searches = true,
    .holds_phi = true,
    .max_theta = MAX_THETA,
    .size_noun = "functions",
    .suits = suits,
    .shape = shrunk_shape,
    .count_functions = shrunk_count_functions,
    .seconds = seconds,
    .fit_seconds = shrunk_fit_seconds,
    .replicate_seconds = shrunk_replicate_seconds,
    .bytes = bytes,
    .columns = &shrunk_columns,
    .work_new = work_new,
    .load = load,
    .fit = fit,
    .held_out = shrunk_held_out,
    .leave_one_out = leave_one_out,
    .without = basis_without,
    .restore = restore,
    .posterior = &span_posterior,
};
