/* A plain model is fitted on those features as on any other columns. Its context is the features of
 * the training rows (N x N). */
#include "model/dual/span.h"

#include <cblas.h>
#include <string.h>

#include "base/status.h"
#include "model/primal/plain.h"
#include "model/primal/terms.h"
#include "model/primal/without.h"

static double *phi_new(Pool *pool, const Model *model, int64_t n_rows) {
    return POOL_NEW(pool, double, n_rows * model->n_basis);
}

/* Spans the training rows, from the pool; or, unless psi is NULL, only writes their features there.
 * The same rows always give the same bits. */
static bool span_create(Pool *pool, const Model *model, marlik_basis *basis, const RowSet *train,
                        RowSpan *span, double *psi, Error *error) {
    const int n_rows = (int)model->n_rows;
    *span = row_span_new(pool, model->n_basis, n_rows);
    LOCAL_POOL own = {0};
    double *phi = phi_new(&own, model, n_rows);
    return succeeded(pool_status(pool), error) && succeeded(pool_status(&own), error) &&
           basis_read_rows(model, basis, train, phi, NULL, NULL, error) &&
           succeeded(psi ? row_span_features(span, phi, n_rows, psi)
                         : row_span_compress(span, phi, n_rows, n_rows, phi, n_rows),
                     error);
}

void span_posterior_reserve(Pool *counter, const Model *model) {
    (void)row_span_new(counter, model->n_basis, (int)model->n_rows);
    (void)factor_new(counter, factor_order((int)model->n_rows)); /* the rows' features */
    basis_posterior_reserve(counter, (int)model->n_rows);
}

/* ---- The columns ---- */

enum { PROJECTED_ROWS = 128 };

/* Made when rows other than the training rows are first met. */
typedef struct {
    RowSpan span;
    double *phi; /* [PROJECTED_ROWS x M] */
} Projector;

static bool find_columns(const Model *model, const FitSettings *settings, const RowSet *rows,
                         double *context, Error *error) {
    (void)settings;
    LOCAL_POOL pool = {0};
    marlik_basis *basis = NULL;
    const bool done = succeeded(model_basis(model, &basis), error) &&
                      span_create(&pool, model, basis, rows, &(RowSpan){0}, context, error);
    marlik_basis_free(basis);
    return done;
}

static bool ensure_projector(RowStream *stream, Error *error) {
    if (stream->own)
        return true;
    Pool *pool = &stream->pool;
    Projector made = {.phi = phi_new(pool, stream->model, PROJECTED_ROWS)};
    TRY(span_create(pool, stream->model, stream->basis, &stream->train, &made.span, NULL, error));
    stream->own = POOL_COPY(pool, made);
    return succeeded(pool_status(pool), error);
}

static bool evaluate(RowStream *stream, const RowSet *set, Span rows, double *out, Error *error) {
    const int64_t n = stream->model->n_columns;
    if (set && set->source == stream->train.source) {
        for (int64_t j = 0; j < n; j++)
            memcpy(out + j * stream->ld, stream->context + j * n + rows.first,
                   sizeof(double) * rows.count);
        return true;
    }
    TRY(ensure_projector(stream, error));
    const Projector *projector = stream->own;
    FOR_PARTS (part, ((Span){0, rows.count}), PROJECTED_ROWS) {
        marlik_basis_evaluate(stream->basis, part.count, stream->block.x + part.first,
                              stream->block.capacity, projector->phi, PROJECTED_ROWS);
        row_span_project(&projector->span, projector->phi, (int)part.count, PROJECTED_ROWS,
                         out + part.first, stream->ld, NULL);
    }
    return true;
}

static bool expand(RowStream *stream, const double *weights, double *expanded, Error *error) {
    TRY(ensure_projector(stream, error));
    expanded[0] = weights[0];
    row_span_expand(&((const Projector *)stream->own)->span, weights + 1, expanded + 1);
    return true;
}

static const ColumnsType columns = {basis_columns_open, evaluate, expand, .are_listed = true};

/* ---- The posterior ---- */

/* What rounding leaves of a row in the span is dropped, as an exact fit would magnify it. */
static void features(Fitted *self, InputBlock rows) {
    const RowSpan *span = &basis_posterior_of(self)->span;
    double *psi = rows.work + NEW_ROWS, *outside = psi + (int64_t)span->rank * NEW_ROWS;
    double lack[NEW_ROWS];
    marlik_basis_evaluate(self->basis, rows.n, rows.x, NEW_ROWS, outside, NEW_ROWS);
    row_span_project(span, outside, rows.n, NEW_ROWS, psi, NEW_ROWS, lack);
    for (int row = 0; row < rows.n; row++)
        if (sqrt(lack[row]) < 1e-13 * cblas_dnrm2(span->rank, psi + row, NEW_ROWS))
            cblas_dscal(span->n_basis, 0, outside + row, NEW_ROWS);
}

WeightSpace *span_space_new(Fitted *self) {
    return weight_space_new(self, sizeof(BasisSpace), features);
}

/* Weights on [1, psi, what lies outside the span] become weights on [1, phi]. */
static void leave_span(const RowSpan *span, double *drawn, double *weights) {
    const int m = span->n_basis;
    const double *outside = drawn + 1 + span->rank;
    cblas_dgemv(CblasColMajor, CblasTrans, m, span->rank, -1, span->v, m, outside, 1, 1, drawn + 1,
                1);
    weights[0] = drawn[0];
    row_span_expand(span, drawn + 1, weights + 1);
    for (int j = 0; j < m; j++)
        weights[j + 1] += outside[j] * (span->scales ? span->scales[j] : 1);
}

/* A sweep works on the basis functions themselves, which spares each row its projection. */
static marlik_status start_draws(Fitted *self, const DrawRequest *request) {
    WeightSpace *space = weight_space(self);
    PASS(basis_start_draws(self, request));
    if (!request->for_sweeps)
        return MARLIK_OK;
    const int64_t width = self->model.n_basis + 1;
    double *weights = POOL_NEW(&self->pool, double, (1 + request->count) * width);
    PASS(pool_status(&self->pool));
    for (int64_t k = 0; k <= request->count; k++)
        leave_span(&space->of.span, space->drawn + k * space->n_drawn_weights, weights + k * width);
    space->drawn = weights;
    space->n_drawn_weights = (int)width;
    return MARLIK_OK;
}

static void sweep(Fitted *self, InputBlock rows, bool with_draws, double *values) {
    for (int row = 0; row < rows.n; row++)
        rows.work[row] = 1;
    marlik_basis_evaluate(self->basis, rows.n, rows.x, NEW_ROWS, rows.work + NEW_ROWS, NEW_ROWS);
    weight_space_combine(weight_space(self), rows, with_draws, values);
}

/* First gives the span a direction for each new row. */
static marlik_status add_rows(Fitted *self, InputBlock rows, const double *t,
                              const double *weights) {
    BasisPosterior *of = &weight_space(self)->of;
    if (of->span.rank < of->span.n_basis && rows.n > 0) {
        Pool wider = {0};
        marlik_basis_evaluate(self->basis, rows.n, rows.x, NEW_ROWS, rows.work, NEW_ROWS);
        const marlik_status status = basis_posterior_widen(&wider, of, rows.work, rows.n, NEW_ROWS);
        pool_release(&self->last_set);
        self->last_set = wider;
        PASS(status);
    }
    return weight_space_add_rows(self, rows, t, weights);
}

static void save(const Fitted *self, Archive *archive) {
    const RowSpan *span = &basis_posterior_of(self)->span;
    const StoredField fields[] = {
        DIMENSION("direction", span->rank, "feature number, less 1"),
        DIMENSION("function", span->n_basis, "weight number, less 1"),
        VARIABLE("span", span->v, "direction function",
                 "orthonormal V; the features are V (s phi)"),
        VARIABLE("span_scales", span->scales, "function", "s, if not 1"),
        {0},
    };
    basis_put_weights(self, archive);
    basis_put_features(self, archive);
    archive->walk(archive, fields);
}

static bool load(Fitted *self, Archive *archive) {
    const int n_basis = self->model.n_basis, rank = basis_count_features(self, archive);
    WeightSpace *space = span_space_new(self);
    TRY(archive->succeeded(archive, pool_status(&self->pool)) &&
        archive->check(archive, rank > 0, "span"));
    const bool is_scaled = archive->count(archive, STORED_VARIABLE, "span_scales", INT64_MAX) > 0;
    space->of.span = (RowSpan){n_basis, rank,
                               is_scaled ? archive_numbers(archive, "span_scales", n_basis) : NULL,
                               archive_numbers(archive, "span", (int64_t)n_basis * rank)};
    return weight_space_get(self, archive, rank, "feature_weights", "feature_factor");
}

const PosteriorType span_posterior = {
    .weighs_terms = true,
    .save = save,
    .load = load,
    .prepare = basis_prepare,
    .predict = basis_predict,
    .covariance = basis_covariance,
    .start_draws = start_draws,
    .sweep = sweep,
    .weigh_inputs = basis_weigh_inputs,
    .mark_inputs = basis_mark_inputs,
    .start_kernel = weight_space_start_kernel,
    .add_kernel = weight_space_add_kernel,
    .add_rows = add_rows,
};

/* ---- The type ---- */

static bool suits(const Model *model) {
    return model->is_dual;
}

static void shape(Model *model) {
    model->n_columns = (int)model->n_rows;
    model->context_size = model->n_rows * model->n_rows;
}

static ModelSeconds seconds(const Model *model) {
    ModelSeconds cost = plain_seconds(model);
    cost.find_context = row_span_seconds(model->n_basis, (double)model->n_rows);
    return cost;
}

static ModelBytes bytes(const Model *model, const FitSettings *settings, Pool counter) {
    ModelBytes need = plain_bytes(model, settings, counter);
    const double phi = BYTES_OF(counter, phi_new, model, model->n_rows);
    need.find_context = phi + BYTES_OF(counter, row_span_new, model->n_basis, (int)model->n_rows);
    need.new_columns = need.find_context + BYTES_OF(counter, phi_new, model, PROJECTED_ROWS);
    need.without = BYTES_OF(counter, basis_without_reserve, model, settings);
    need.sweep = need.save = phi + BYTES_OF(counter, span_posterior_reserve, model);
    return need;
}

static bool restore(Fitted *self, const FitRemains *remains, Error *error) {
    WeightSpace *space = span_space_new(self);
    const RotatedRows rows = rotated_from_factor(remains->factor, self->model.n_columns);
    TRY(succeeded(pool_status(&self->pool), error) &&
        succeeded(weight_space_solve(self, &rows), error));
    space->of.n_terms = self->model.n_basis;
    return span_create(&self->pool, &self->model, self->basis, &self->train, &space->of.span, NULL,
                       error);
}

/* Its factor is of the features, so the terms must be read again. */
static bool without(Fitted *self, const FitRemains *remains, const bool *omitted,
                    double *log_evidence, Error *error) {
    (void)remains;
    return basis_without(self, &(FitRemains){0}, omitted, log_evidence, error);
}

const ModelType span_type = {
    .holds_phi = true,
    .size_noun = "functions",
    .suits = suits,
    .shape = shape,
    .seconds = seconds,
    .fit_seconds = plain_fit_seconds,
    .replicate_seconds = plain_replicate_seconds,
    .bytes = bytes,
    .find = find_columns,
    .columns = &columns,
    .work_new = plain_work_new,
    .fit = plain_fit,
    .fit_replicates = plain_fit_replicates,
    .held_out = plain_held_out,
    .without = without,
    .restore = restore,
    .posterior = &span_posterior,
};
