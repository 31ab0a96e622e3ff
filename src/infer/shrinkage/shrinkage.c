#include "infer/shrinkage/shrinkage.h"

#include <float.h>

#include "base/numbers.h"
#include "base/status.h"
#include "linalg/dense.h"

static const ShrinkageType uniform = {.name = "uniform"};
static const ShrinkageType *const types[SHRINKAGE_COUNT] = {
    [SHRINKAGE_UNIFORM] = &uniform,
    [SHRINKAGE_RELEVANCE] = &relevance_shrinkage,
    [SHRINKAGE_SPARSE] = &sparse_shrinkage,
};

const ShrinkageType *shrinkage_type(Shrinkage shrinkage) {
    return (unsigned)shrinkage < SHRINKAGE_COUNT ? types[shrinkage] : NULL;
}

struct ShrinkageSolver {
    const ShrinkageType *type;
    ShrinkageShape shape;
    int n_basis;
    void *work;
    TraitTable traits;
    RotatedRows rows; /* this and the rest are of the last fit */
    marlik_intercept intercept;
    ShrinkageFit result;
};

ShrinkageSolver *shrinkage_solver_new(Pool *pool, Shrinkage shrinkage,
                                      const ShrinkageShape *shape) {
    const int n_basis = (int)shape->outline.n_terms;
    ShrinkageSolver parts = {.type = types[shrinkage], .shape = *shape, .n_basis = n_basis};
    if (theta_is_within_limit(&shape->outline))
        parts.traits = traits_new(pool, &shape->outline);
    if (theta_is_within_limit(&shape->outline) || !parts.type->needs_theta)
        parts.work = parts.type->work_new(pool, shape);
    return POOL_COPY(pool, parts);
}

marlik_status shrinkage_set_terms(ShrinkageSolver *self, const marlik_basis *basis,
                                  const int *terms) {
    if (!theta_is_within_limit(&self->shape.outline))
        return self->type->needs_theta ? MARLIK_TOO_LARGE : MARLIK_OK;
    traits_fill(&self->traits, basis, terms);
    return MARLIK_OK;
}

marlik_status shrinkage_fit(ShrinkageSolver *self, const RotatedRows *rows,
                            const marlik_prior *prior, const ThetaStart *start,
                            ShrinkageFit *result) {
    if (rows->n_rows == 0)
        return MARLIK_BAD_ARGUMENT;
    self->rows = *rows;
    const TraitTable *traits = theta_is_within_limit(&self->shape.outline) ? &self->traits : NULL;
    const ShrinkageTask task = {&self->rows, traits, prior, start};
    self->intercept = prior->intercept;
    PASS(self->type->fit(self->work, &task, &self->result));
    *result = self->result;
    return MARLIK_OK;
}

marlik_status shrinkage_posterior(const ShrinkageSolver *self, Pool *pool,
                                  BasisPosterior *posterior) {
    const ScaledPrior prior = {self->intercept, self->result.scales, self->result.evidence};
    return basis_posterior_create(pool, &self->rows, &prior, posterior);
}

marlik_status shrinkage_predict(const ShrinkageSolver *self, const double *phi, int64_t n_rows,
                                int64_t ld, double *means, double *variances) {
    weighted_sums(self->result.weights, self->n_basis, phi, n_rows, ld, means);
    if (!variances)
        return MARLIK_OK;
    LOCAL_POOL pool = {0};
    BasisPosterior posterior;
    PASS(shrinkage_posterior(self, &pool, &posterior));
    return basis_posterior_variances(&posterior, phi, n_rows, ld, variances);
}

static marlik_status leave_out_by_leverages(const ShrinkageSolver *self, const double *phi,
                                            int64_t ld, const RowTargets *given, double *residuals,
                                            double *variances) {
    PASS(shrinkage_predict(self, phi, given->count, ld, residuals, variances));
    for (int i = 0; i < given->count; i++) {
        const double precision = self->result.evidence.beta * weight_of_row(given, i);
        const double left = fmax(1 - precision * variances[i], DBL_EPSILON);
        residuals[i] = precision > 0 ? (given->targets[i] - residuals[i]) / left : NAN;
        variances[i] = precision > 0 ? 1 / (precision * left) : NAN;
    }
    return MARLIK_OK;
}

/* Of the rows that are present, about the mean of the functions under a flat intercept. */
typedef struct {
    const ShrinkageSolver *solver;
    const double *phi;
    int64_t ld;
    int count, *rows;
    double *panel;
} PresentRows;

enum { PANEL_COLUMNS = 256 };

static void fill_covariance(void *context, const double *theta, double *k) {
    (void)theta;
    const PresentRows *present = context;
    const ShrinkageSolver *self = present->solver;
    const int n = present->count;
    const double *sums = self->rows.columns;
    const double per_norm = self->intercept == MARLIK_INTERCEPT_FLAT ? 1 / sums[0] : 0;
    for (int first = 0; first < self->n_basis; first += PANEL_COLUMNS) {
        const int count = MIN(PANEL_COLUMNS, self->n_basis - first);
        for (int64_t j = first; j < first + count; j++) {
            const double mean = sums[(j + 1) * self->rows.ld] * per_norm;
            for (int i = 0; i < n; i++)
                present->panel[(j - first) * n + i] =
                    self->result.scales[j] *
                    (present->phi[j * present->ld + present->rows[i]] - mean);
        }
        dense_square(dense_lower(k, n, n), first > 0 ? DENSE_ADD : DENSE_SET, 1,
                     dense_of(present->panel, n, count, n));
    }
}

/* Where a model nearly interpolates, 1 - leverage would be mostly rounding error. */
static marlik_status leave_out_dual(const ShrinkageSolver *self, const double *phi, int64_t ld,
                                    const RowTargets *given, double *residuals, double *variances) {
    LOCAL_POOL pool = {0};
    const int n = self->rows.height;
    PresentRows present = {self,
                           phi,
                           ld,
                           0,
                           POOL_NEW(&pool, int, n),
                           POOL_NEW(&pool, double, (int64_t)n *PANEL_COLUMNS)};
    double *targets = POOL_NEW(&pool, double, n), *weights = POOL_NEW(&pool, double, n);
    DualForm *dual = dual_form_new(&pool, n, 0);
    PASS(pool_status(&pool));
    for (int i = 0; i < given->count; i++) {
        residuals[i] = variances[i] = NAN;
        if (weight_of_row(given, i) > 0) {
            targets[present.count] = given->targets[i];
            weights[present.count] = weight_of_row(given, i);
            present.rows[present.count++] = i;
        }
    }
    const marlik_evidence *evidence = &self->result.evidence;
    PASS(dual_form_fit(dual, &(CovarianceProvider){&present, .fill = fill_covariance},
                       &(RowTargets){n, targets, weights},
                       &(marlik_prior){self->intercept, evidence->alpha, .beta = evidence->beta},
                       NULL, NULL));
    double *errors = present.panel, *spreads = present.panel + n;
    dual_form_leave_one_out(dual, errors, spreads);
    for (int i = 0; i < n; i++) {
        residuals[present.rows[i]] = errors[i];
        variances[present.rows[i]] = spreads[i];
    }
    return MARLIK_OK;
}

marlik_status shrinkage_leave_one_out(const ShrinkageSolver *self, const double *phi, int64_t ld,
                                      const RowTargets *rows, double *residuals,
                                      double *variances) {
    const bool is_dual = self->shape.is_dual && !self->result.terms;
    return (is_dual ? leave_out_dual : leave_out_by_leverages)(self, phi, ld, rows, residuals,
                                                               variances);
}
