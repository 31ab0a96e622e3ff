#include "infer/shrinkage/basis_posterior.h"

#include <cblas.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"

enum { BLOCK_ROWS = 128 };
#define RESOLVED_LAMBDA 1e-22 /* times the squared norm of A */

/* An exact fit among the rows stops at a lambda that QR resolves well. Raising that one, as
 * posterior_create does for an exact fit, would shrink the weights. */
static marlik_status fill_plain(const Factor *factor, const ScaledPrior *prior, Pool *pool,
                                BasisPosterior *self) {
    const Problem problem = problem_of(factor, factor_basis(factor->order), prior->intercept);
    double squares = 0;
    for (int64_t j = 0; j < problem.cols; j++)
        squares += square(cblas_dnrm2(problem.rows, problem.a + j * problem.lda, 1));
    marlik_evidence evidence = prior->evidence;
    if (evidence.alpha / evidence.beta > RESOLVED_LAMBDA * squares)
        evidence.status = MARLIK_FIT_OK;
    return posterior_create(pool, &problem, &evidence, &self->posterior);
}

/* The plain posterior of the scaled terms, with the scales then taken out. */
static marlik_status fill_over_terms(const RotatedRows *rows, const ScaledPrior *prior,
                                     Pool *scratch, Pool *pool, BasisPosterior *self) {
    Factor factor = factor_new(scratch, factor_order(self->n_terms));
    FactorMaker maker = factor_maker_new(scratch, factor.order);
    PASS(pool_status(scratch));
    PASS(factor_of_terms(&maker, rows, self->terms, self->n_terms, prior->scales, &factor));
    PASS(fill_plain(&factor, prior, pool, self));
    Posterior *posterior = &self->posterior;
    for (int j = 0; prior->scales && j < self->n_terms; j++) {
        const double scale = prior->scales[self->terms ? self->terms[j] : j];
        const int64_t column = j + 1 - posterior->first_free;
        posterior->weights[j + 1] *= scale;
        if (column < posterior->n_free)
            cblas_dscal((int)column + 1, 1 / scale, posterior->root + column * posterior->n_free,
                        1);
    }
    return MARLIK_OK;
}

static marlik_status fill_in_span(const RotatedRows *rows, const ScaledPrior *prior, Pool *scratch,
                                  Pool *pool, BasisPosterior *self) {
    double *scales = prior->scales ? POOL_NEW(pool, double, rows->n_basis) : NULL;
    self->span = row_span_new(pool, rows->n_basis, rows->height);
    PASS(pool_status(pool));
    if (scales)
        self->span.scales = memcpy(scales, prior->scales, sizeof(double) * rows->n_basis);
    Factor factor;
    PASS(factor_in_span(scratch, rows, &self->span, &factor));
    return fill_plain(&factor, prior, pool, self);
}

marlik_status basis_posterior_create(Pool *pool, const RotatedRows *rows, const ScaledPrior *prior,
                                     BasisPosterior *self) {
    *self = (BasisPosterior){.alpha = prior->evidence.alpha};
    int *terms = POOL_NEW(pool, int, rows->n_basis);
    PASS(pool_status(pool));
    for (int j = 0; j < rows->n_basis; j++)
        if (!prior->scales || prior->scales[j] > 0)
            terms[self->n_terms++] = j;
    self->terms = self->n_terms < rows->n_basis ? terms : NULL;
    const bool in_span = !rows->factor && !self->terms && rows->n_basis >= rows->height;
    LOCAL_POOL scratch = {0};
    return (in_span ? fill_in_span : fill_over_terms)(rows, prior, &scratch, pool, self);
}

void basis_posterior_reserve(Pool *counter, int n_features) {
    (void)factor_new(counter, factor_order(n_features));
    (void)factor_maker_new(counter, factor_order(n_features));
    posterior_reserve(counter, n_features);
}

marlik_status basis_posterior_widen(Pool *pool, BasisPosterior *self, const double *phi, int n_rows,
                                    int64_t ld) {
    if (self->span.rank == 0)
        return MARLIK_OK;
    const Posterior old = self->posterior;
    Posterior wider = old;
    RowSpan span;
    PASS(row_span_extend(pool, &self->span, phi, n_rows, ld, &span));
    wider.n_weights = span.rank + 1;
    const int64_t n = wider.n_free =
        isinf(self->alpha) ? old.n_free : span.rank + 1 - old.first_free;
    wider.weights = POOL_NEW(pool, double, wider.n_weights);
    wider.root = POOL_NEW(pool, double, n *n);
    PASS(pool_status(pool));
    memcpy(wider.weights, old.weights, sizeof(double) * old.n_weights);
    for (int64_t j = 0; j < n; j++) {
        if (j < old.n_free)
            memcpy(wider.root + j * n, old.root + j * old.n_free, sizeof(double) * (j + 1));
        else
            wider.root[j * (n + 1)] = sqrt(self->alpha / old.beta);
    }
    self->span = span;
    self->posterior = wider;
    return MARLIK_OK;
}

void basis_posterior_weights(const BasisPosterior *self, double *weights) {
    const Posterior *posterior = &self->posterior;
    weights[0] = posterior->weights[0];
    if (self->span.rank > 0)
        row_span_expand(&self->span, posterior->weights + 1, weights + 1);
    else
        for (int j = 1; j < posterior->n_weights; j++)
            weights[self->terms ? self->terms[j - 1] + 1 : j] = posterior->weights[j];
}

void weighted_sums(const double *weights, int n_basis, const double *phi, int64_t n_rows,
                   int64_t ld, double *sums) {
    for (int64_t i = 0; i < n_rows; i++)
        sums[i] = weights[0];
    for (int64_t j = 0; j < n_basis; j++) {
        const double weight = weights[j + 1];
        for (int64_t i = 0; weight != 0 && i < n_rows; i++)
            sums[i] += weight * phi[j * ld + i];
    }
}

/* `features` has room for [1 psi], and `terms` for the kept terms if there is a span. */
static void block_variances(const BasisPosterior *self, const double *phi, int count, int64_t ld,
                            double *terms, double *features, double *variances) {
    double lack[BLOCK_ROWS] = {0}, *kept = self->span.rank > 0 ? terms : features + count;
    for (int i = 0; i < count; i++)
        features[i] = 1;
    for (int64_t j = 0; j < self->n_terms; j++)
        memcpy(kept + j * count, phi + (self->terms ? self->terms[j] : j) * ld,
               sizeof(double) * count);
    if (self->span.rank > 0)
        row_span_project(&self->span, kept, count, count, features + count, count, lack);
    posterior_leverages(&self->posterior, features, count, count, variances);
    for (int i = 0; i < count; i++)
        variances[i] = variances[i] / self->posterior.beta + lack[i] / self->alpha;
}

marlik_status basis_posterior_variances(const BasisPosterior *self, const double *phi,
                                        int64_t n_rows, int64_t ld, double *variances) {
    LOCAL_POOL scratch = {0};
    double *terms = POOL_NEW(&scratch, double, (int64_t)BLOCK_ROWS * self->span.n_basis);
    double *features = POOL_NEW(&scratch, double, (int64_t)BLOCK_ROWS * self->posterior.n_weights);
    PASS(pool_status(&scratch));
    for (int64_t first = 0; first < n_rows; first += BLOCK_ROWS)
        block_variances(self, phi + first, (int)MIN(BLOCK_ROWS, n_rows - first), ld, terms,
                        features, variances + first);
    return MARLIK_OK;
}
