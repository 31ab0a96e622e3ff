#include "stage/pass/features.h"

#include <string.h>

#include "linalg/rates.h"
#include "predict/process_inputs.h"
#include "rows/survey.h"

struct Features {
    const Job *job;
    const Design *design;
    Pool *pool;
    const double *context;
    RowSpan span; /* made when rows other than the training rows are first met */
    double *phi;
    marlik_scale *scales;
    Centres centres;
    Points points;
};

static bool fill_phi(Pool *pool, const Job *job, marlik_basis *basis, double *phi, Error *error) {
    const RowSet set = job_rows(job, FULL_DATA);
    RowBlock block = row_block_create(pool, 64, job->dataset.n_inputs);
    TRY(succeeded(pool_status(pool), error));
    FOR_PARTS (rows, row_set_all(&set), block.capacity) {
        TRY(row_set_read(&set, rows, &block, error));
        marlik_basis_evaluate(basis, rows.count, block.x, block.capacity, phi + rows.first,
                              set.source->n_rows);
    }
    return true;
}

bool span_create(Pool *pool, const Job *job, int model, RowSpan *span, double *psi, Error *error) {
    const Model *spanned = &job->grid.models[model];
    const int n_rows = (int)job->dataset.train->n_rows;
    *span = row_span_new(pool, spanned->n_basis, n_rows);
    Pool own = {0};
    double *phi = POOL_NEW(&own, double, (int64_t)n_rows * spanned->n_basis);
    marlik_basis *basis = NULL;
    const bool done =
        succeeded(pool_status(pool), error) &&
        succeeded(model_basis(spanned, &job->dataset, &basis), error) &&
        fill_phi(&own, job, basis, phi, error) &&
        succeeded(row_span_compress(span, phi, n_rows, n_rows, psi ? psi : phi, n_rows), error);
    marlik_basis_free(basis);
    pool_release(&own);
    return done;
}

/* Phi, its transpose as it is factored, and V. */
double span_bytes(const Job *job, const Design *design) {
    const double n_basis = job->grid.models[design->lead].n_basis;
    return VALUE_BYTES * n_basis * (3 * (double)job->dataset.train->n_rows + 448);
}

bool features_create(Pool *pool, const Job *job, const Design *design, const double *context,
                     Features **features, Error *error) {
    const Model *model = &job->grid.models[design->lead];
    Features *self = *features = POOL_NEW(pool, Features, 1);
    TRY(succeeded(pool_status(pool), error));
    *self = (Features){job, design, pool, .context = context};
    if (design->kind == DESIGN_SPANNED)
        return true;
    self->scales = POOL_NEW(pool, marlik_scale, job->dataset.n_inputs);
    self->points = points_new(pool, MAX_READ_ROWS, model->spec.process.n_inputs);
    TRY(succeeded(pool_status(pool), error));
    model_scales(model, &job->dataset, self->scales);
    return succeeded(tuning_centres(pool, (const Hyperparameters *)context, job, design,
                                    self->scales, &self->centres),
                     error);
}

static bool project(Features *self, marlik_basis *basis, int n_rows, const RowBlock *block,
                    double *out, int ld, Error *error) {
    enum { AT_ONCE = 128 };
    if (!self->phi) {
        self->phi = POOL_NEW(self->pool, double, (int64_t)AT_ONCE *marlik_basis_size(basis));
        TRY(span_create(self->pool, self->job, self->design->lead, &self->span, NULL, error));
    }
    const Span all = {0, n_rows};
    FOR_PARTS (part, all, AT_ONCE) {
        marlik_basis_evaluate(basis, part.count, block->x + part.first, block->capacity, self->phi,
                              AT_ONCE);
        row_span_project(&self->span, self->phi, (int)part.count, AT_ONCE, out + part.first, ld,
                         NULL);
    }
    return true;
}

bool features_evaluate(Features *self, marlik_basis *basis, const RowSet *set, Span rows,
                       const RowBlock *block, double *out, int ld, Error *error) {
    const Job *job = self->job;
    const int64_t n_features = factor_basis(self->design->order);
    if (self->design->kind == DESIGN_CENTRES) {
        self->points.n = 0;
        process_add_points(&job->grid.models[self->design->lead].spec.process, self->scales,
                           block->x, block->capacity, (int)rows.count, &self->points);
        centres_features(&self->centres, &self->points, out, ld, NULL);
        for (int64_t j = self->centres.points.n; j < n_features; j++)
            memset(out + j * ld, 0, sizeof(double) * rows.count);
        return true;
    }
    if (!set || set->source != job->dataset.train)
        return project(self, basis, (int)rows.count, block, out, ld, error);
    for (int64_t j = 0; j < n_features; j++)
        memcpy(out + j * ld, self->context + j * n_features + rows.first,
               sizeof(double) * rows.count);
    return true;
}
