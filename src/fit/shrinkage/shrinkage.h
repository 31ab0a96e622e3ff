/* Priors on the weights beyond one alpha. Each gives weight j the variance scales[j]^2 / alpha,
 * with the squares summing to 1, and so ends as a plain model of the scaled functions. A `shared`
 * w0 has the scale 1. To add a prior, write its file and list it in shrinkage.c. */
#pragma once

#include "fit/shrinkage/shrunk_posterior.h"
#include "fit/shrinkage/traits.h"

typedef enum {
    SHRINKAGE_UNIFORM,
    SHRINKAGE_RELEVANCE,
    SHRINKAGE_SPARSE,
    SHRINKAGE_COUNT,
} Shrinkage;

typedef struct {
    BasisOutline outline;
    int64_t n_rows;  /* the most in any fit */
    bool among_rows; /* work at O(N^2 M) from the rows, and not at O(M^3) from a Factor */
} ShrinkageShape;

static inline ShrinkageShape shrinkage_shape(BasisOutline outline, int64_t n_rows) {
    return (ShrinkageShape){outline, n_rows, outline.n_terms >= n_rows};
}

/* Its arrays live in the workspace until the next fit. */
typedef struct {
    marlik_evidence evidence; /* with theta, or the choice of terms, paid for */
    double laplace;           /* what that added to the log evidence; at most 0 */
    const double *weights;    /* [M + 1] (w0, w) of the unscaled functions */
    const double *scales;     /* [M], 0 for a term that is left out */
    int n_terms;
    const int *terms; /* [n_terms] those that are kept, in order; NULL if all are */
    int n_theta;
    TuningStart warm; /* theta [n_theta] and lambda, to start a like fit from */
    int evaluations;
} Shrunk;

typedef struct {
    const RotatedRows *rows;
    const TraitTable *traits; /* NULL if theta would be longer than MAX_THETA */
    const marlik_prior *prior;
    const TuningStart *start;
} ShrinkageTask;

/* `uniform` has only a name: the plain fit does its work. */
typedef struct {
    const char *name;
    bool needs_theta; /* so it cannot be fitted past MAX_THETA */
    void *(*work_new)(Pool *pool, const ShrinkageShape *shape);
    marlik_status (*fit)(void *work, const ShrinkageTask *task, Shrunk *shrunk);
    double (*seconds)(const ShrinkageShape *shape, bool warm);
} ShrinkageType;

extern const ShrinkageType relevance_shrinkage, sparse_shrinkage;

/* NULL if there is no such shrinkage. */
const ShrinkageType *shrinkage_type(Shrinkage shrinkage);

static inline bool theta_is_within_limit(const BasisOutline *outline) {
    return traits_most_theta(outline) <= MAX_THETA;
}

/* Fits one model, which is not `uniform`, to any number of sets of rows. */
typedef struct Shrinker Shrinker;

/* NULL if the pool is exhausted. */
Shrinker *shrinker_new(Pool *pool, Shrinkage shrinkage, const ShrinkageShape *shape);

/* Once, before any fit. MARLIK_TOO_LARGE if the model needs a theta beyond the limit. */
marlik_status shrinker_set_terms(Shrinker *self, const marlik_basis *basis, const int *terms);

/* The same for all of its terms, and not a list of outline.n_terms. */
static inline marlik_status shrinker_set_basis(Shrinker *self, const marlik_basis *basis) {
    return shrinker_set_terms(self, basis, NULL);
}

/* Names theta. NULL if the model has none. */
const TraitTable *shrinker_traits(const Shrinker *self);

/* From the first M functions of a factor; not `among_rows`. A `held` start keeps theta, though
 * `sparse` still chooses its terms afresh. */
marlik_status shrinker_fit_factor(Shrinker *self, const Factor *factor, const marlik_prior *prior,
                                  const TuningStart *start, Shrunk *shrunk);

/* From phi (rows->count x M), by either route. Here a weight may be 0, but not every one. */
marlik_status shrinker_fit_rows(Shrinker *self, const double *phi, int64_t ld,
                                const RowTargets *rows, const marlik_prior *prior,
                                const TuningStart *start, Shrunk *shrunk);

/* What both of those come to. The rows are a Factor's unless the shape is `among_rows`. */
marlik_status shrinker_fit(Shrinker *self, const RotatedRows *rows, const marlik_prior *prior,
                           const TuningStart *start, Shrunk *shrunk);

/* The rest describe the last fit, whose factor, or phi and rows, must still be there. */

/* Its arrays come from the pool. */
marlik_status shrinker_posterior(const Shrinker *self, Pool *pool, ShrunkPosterior *posterior);

/* At rows of phi (n_rows x M). The variances are without the noise; NULL spares the posterior. */
marlik_status shrinker_predict(const Shrinker *self, const double *phi, int64_t n_rows, int64_t ld,
                               double *means, double *variances);

/* After shrinker_fit_rows: each row's residual, and its variance with the noise, when predicted
 * from the others under the same prior. Both are NaN for a row of weight 0. */
marlik_status shrinker_leave_one_out(const Shrinker *self, double *residuals, double *variances);
