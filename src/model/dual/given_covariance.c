#include "model/dual/given_covariance.h"

#include <string.h>

#include "base/status.h"
#include "infer/dual_form.h"
#include "linalg/dense.h"

typedef struct {
    DualForm *form;
    RowBlock rows;
    double *cross; /* [N x a block of the stream] */
} GivenWork;

static void *work_new(Pool *pool, const Model *model) {
    const GivenWork work = {dual_form_new(pool, (int)model->n_rows, 0),
                            row_block_create(pool, model->n_rows, model->n_inputs),
                            POOL_NEW(pool, double, model->n_rows *MAX_READ_ROWS)};
    return POOL_COPY(pool, work);
}

static bool load(Fitted *self, const RowSet *set, Error *error) {
    self->n_present = self->model.n_rows;
    return row_set_read(set, row_set_all(set), &((GivenWork *)self->work)->rows, error);
}

static void fill(void *context, const double *theta, double *k) {
    (void)theta;
    const RowBlock *rows = context;
    memcpy(k, rows->x, sizeof(double) * rows->capacity * rows->capacity);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is a provider's */
static void has_no_theta(void *context, double *w, const double *a, double *traces,
                         double *products) {
    (void)context, (void)w, (void)a, (void)traces, (void)products;
}

static marlik_status fit(Fitted *self, const FitSettings *settings, const FitRequest *request) {
    (void)request;
    GivenWork *work = self->work;
    const CovarianceProvider provider = {&work->rows, {0}, fill, has_no_theta};
    const RowTargets rows = {(int)self->model.n_rows, work->rows.t, work->rows.weights};
    ThetaOptimum optimum;
    PASS(
        dual_form_tune(work->form, &provider, &rows, &settings->prior, &(ThetaStart){0}, &optimum));
    self->fit = optimum.evidence;
    return MARLIK_OK;
}

static bool held_out(Fitted *self, int n_rows, double *means, double *variances, Error *error) {
    (void)error;
    const GivenWork *work = self->work;
    const RowBlock *block = &self->stream.block;
    const int n = (int)self->model.n_rows;
    dense_copy(dense_of(work->cross, n, n_rows, n),
               dense_transposed(dense_of(block->x, n_rows, n, block->capacity)));
    dual_form_predict(work->form, work->cross, n_rows, block->x + n * block->capacity, means,
                      variances);
    return true;
}

static marlik_status leave_one_out(Fitted *self, double *residuals, double *variances) {
    dual_form_leave_one_out(((GivenWork *)self->work)->form, residuals, variances);
    return MARLIK_OK;
}

static const ModelType given_covariance_type = {.work_new = work_new,
                                                .load = load,
                                                .fit = fit,
                                                .held_out = held_out,
                                                .leave_one_out = leave_one_out};

Model given_covariance_model(int n_rows) {
    return (Model){.n_basis = n_rows,
                   .n_rows = n_rows,
                   .n_inputs = n_rows + 1,
                   .type = &given_covariance_type,
                   .is_dual = true};
}
