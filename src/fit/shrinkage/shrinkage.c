#include "fit/shrinkage/shrinkage.h"

#include <cblas.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"

const ShrinkageType *shrinkage_type(Shrinkage shrinkage) {
    static const ShrinkageType uniform = {.name = "uniform"};
    static const ShrinkageType *const types[SHRINKAGE_COUNT] = {
        [SHRINKAGE_UNIFORM] = &uniform,
        [SHRINKAGE_RELEVANCE] = &relevance_shrinkage,
        [SHRINKAGE_SPARSE] = &sparse_shrinkage,
    };
    return (unsigned)shrinkage < SHRINKAGE_COUNT ? types[shrinkage] : NULL;
}

struct Shrinker {
    const ShrinkageType *type;
    ShrinkageShape shape;
    int n_basis;
    void *work;
    TraitTable traits;
    double *values; /* among the rows: those of `rows` */
    Factor factor;  /* otherwise: of rows that come without one */
    FactorMaker maker;
    RotatedRows rows; /* these three are of the last fit */
    marlik_intercept intercept;
    Shrunk shrunk;
};

Shrinker *shrinker_new(Pool *pool, Shrinkage shrinkage, const ShrinkageShape *shape) {
    const int n_basis = (int)shape->outline.n_terms;
    Shrinker parts = {.type = shrinkage_type(shrinkage), .shape = *shape, .n_basis = n_basis};
    if (theta_is_within_limit(&shape->outline))
        parts.traits = traits_new(pool, &shape->outline);
    if (theta_is_within_limit(&shape->outline) || !parts.type->needs_theta)
        parts.work = parts.type->work_new(pool, shape);
    if (shape->among_rows) {
        parts.values = POOL_NEW(pool, double, shape->n_rows *(n_basis + 2));
    } else {
        parts.factor = factor_new(pool, n_basis + 2);
        parts.maker = factor_maker_new(pool, n_basis + 2);
    }
    Shrinker *self = POOL_NEW(pool, Shrinker, 1);
    if (!self || pool->exhausted)
        return NULL;
    *self = parts;
    return self;
}

marlik_status shrinker_set_basis(Shrinker *self, const marlik_basis *basis) {
    if (!theta_is_within_limit(&self->shape.outline))
        return self->type->needs_theta ? MARLIK_TOO_LARGE : MARLIK_OK;
    traits_fill(&self->traits, basis);
    return MARLIK_OK;
}

const TraitTable *shrinker_traits(const Shrinker *self) {
    return theta_is_within_limit(&self->shape.outline) ? &self->traits : NULL;
}

static marlik_status fit(Shrinker *self, const marlik_prior *prior, const TuningStart *start,
                         Shrunk *shrunk) {
    const ShrinkageTask task = {&self->rows, shrinker_traits(self), prior, start};
    self->intercept = prior->intercept;
    PASS(self->type->fit(self->work, &task, &self->shrunk));
    *shrunk = self->shrunk;
    return MARLIK_OK;
}

marlik_status shrinker_fit_factor(Shrinker *self, const Factor *factor, const marlik_prior *prior,
                                  const TuningStart *start, Shrunk *shrunk) {
    if (self->shape.among_rows || factor->n_rows == 0)
        return MARLIK_BAD_ARGUMENT;
    self->rows = rotated_from_factor(factor, self->n_basis);
    return fit(self, prior, start, shrunk);
}

marlik_status shrinker_fit_rows(Shrinker *self, const double *phi, int64_t ld,
                                const RowTargets *rows, const marlik_prior *prior,
                                const TuningStart *start, Shrunk *shrunk) {
    if (self->shape.among_rows) {
        self->rows = rotated_from_rows(phi, ld, self->n_basis, rows, self->values);
        return fit(self, prior, start, shrunk);
    }
    PASS(factor_of_rows(&self->maker, phi, ld, self->n_basis, rows, &self->factor));
    return shrinker_fit_factor(self, &self->factor, prior, start, shrunk);
}

static void *pool_copy(Pool *pool, const void *items, int64_t count, size_t size) {
    void *copy = pool_take(pool, count, size);
    return copy ? memcpy(copy, items, (size_t)count * size) : NULL;
}

/* The plain posterior of the listed terms of `rows`, each times its scale. */
static marlik_status scaled_posterior(const Shrinker *self, const RotatedRows *rows,
                                      const int *terms, int n_terms, const double *scales,
                                      Pool *scratch, Pool *pool, Posterior *posterior) {
    Factor factor = factor_new(scratch, n_terms + 2);
    FactorMaker maker = factor_maker_new(scratch, factor.order);
    PASS(pool_status(scratch));
    PASS(factor_of_terms(&maker, rows, terms, n_terms, scales, &factor));
    const Problem problem = problem_of(&factor, n_terms, self->intercept);
    return posterior_create(pool, &problem, &self->shrunk.evidence, posterior);
}

static marlik_status posterior_of_terms(const Shrinker *self, Pool *scratch, Pool *pool,
                                        ShrunkPosterior *out) {
    const Shrunk *shrunk = &self->shrunk;
    Posterior *posterior = &out->posterior;
    if (shrunk->terms)
        out->terms = pool_copy(pool, shrunk->terms, shrunk->n_terms, sizeof(int));
    PASS(scaled_posterior(self, &self->rows, shrunk->terms, shrunk->n_terms, shrunk->scales,
                          scratch, pool, posterior));
    for (int j = 0; j < shrunk->n_terms; j++) {
        const double scale = shrunk->scales[shrunk->terms ? shrunk->terms[j] : j];
        const int64_t column = j + 1 - posterior->first_free;
        posterior->weights[j + 1] *= scale;
        if (column < posterior->n_free)
            cblas_dscal((int)column + 1, 1 / scale, posterior->root + column * posterior->n_free,
                        1);
    }
    return MARLIK_OK;
}

/* The rotated rows span what the rows do, and their features are the rotated features. */
static marlik_status posterior_in_span(const Shrinker *self, Pool *scratch, Pool *pool,
                                       ShrunkPosterior *out) {
    RotatedRows features = self->rows;
    const int n = features.n_basis = features.ld = features.height;
    double *columns = POOL_NEW(scratch, double, (int64_t)n *(n + 1));
    out->span = row_span_new(pool, self->n_basis, n);
    out->span.scales = pool_copy(pool, self->shrunk.scales, self->n_basis, sizeof(double));
    PASS(pool_status(scratch));
    PASS(pool_status(pool));
    columns[0] = self->rows.columns[0];
    features.columns = columns;
    PASS(row_span_compress(&out->span, self->rows.columns + self->rows.ld, n, self->rows.ld,
                           columns + n, n));
    return scaled_posterior(self, &features, NULL, n, NULL, scratch, pool, &out->posterior);
}

marlik_status shrinker_posterior(const Shrinker *self, Pool *pool, ShrunkPosterior *posterior) {
    *posterior = (ShrunkPosterior){.n_terms = self->shrunk.n_terms};
    const bool in_span =
        self->shape.among_rows && !self->shrunk.terms && self->n_basis >= self->rows.height;
    Pool scratch = {0};
    const marlik_status status = in_span ? posterior_in_span(self, &scratch, pool, posterior)
                                         : posterior_of_terms(self, &scratch, pool, posterior);
    pool_release(&scratch);
    return status;
}
