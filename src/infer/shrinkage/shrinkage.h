/* Priors on the weights beyond one alpha. Each gives weight j the variance scales[j]^2 / alpha,
 * with the squares summing to 1, and so ends as a plain model of the scaled functions. A `shared`
 * w0 has the scale 1. To add a prior, write its file and list it in shrinkage.c. */
#pragma once

#include "infer/shrinkage/basis_posterior.h"
#include "infer/shrinkage/traits.h"

typedef enum {
    SHRINKAGE_UNIFORM,
    SHRINKAGE_RELEVANCE,
    SHRINKAGE_SPARSE,
    SHRINKAGE_COUNT,
} Shrinkage;

typedef struct {
    BasisOutline outline;
    int64_t n_rows; /* the most in any fit */
    bool is_dual;   /* work at O(N^2 M) from the rows, and not at O(M^3) from a Factor */
} ShrinkageShape;

/* Its arrays live in the workspace until the next fit. */
typedef struct {
    marlik_evidence evidence; /* with theta, or the choice of terms, paid for */
    double laplace;           /* what that added to the log evidence; at most 0 */
    const double *weights;    /* [M + 1] (w0, w) of the unscaled functions */
    const double *scales;     /* [M], 0 for a term that is left out */
    int n_terms;
    const int *terms; /* [n_terms] those that are kept, in order; NULL if all are */
    int n_theta;
    ThetaStart warm; /* theta [n_theta] and lambda, to start a like fit from */
} ShrinkageFit;

typedef struct {
    const RotatedRows *rows;
    const TraitTable *traits; /* NULL if theta would be longer than MAX_THETA */
    const marlik_prior *prior;
    const ThetaStart *start;
} ShrinkageTask;

/* `uniform` has only a name: the plain fit does its work. */
typedef struct {
    const char *name;
    bool needs_theta; /* so it cannot be fitted past MAX_THETA */
    void *(*work_new)(Pool *pool, const ShrinkageShape *shape);
    marlik_status (*fit)(void *work, const ShrinkageTask *task, ShrinkageFit *result);
    double (*seconds)(const ShrinkageShape *shape, bool warm);
} ShrinkageType;

extern const ShrinkageType relevance_shrinkage, sparse_shrinkage;

/* NULL if there is no such shrinkage. */
const ShrinkageType *shrinkage_type(Shrinkage shrinkage);

static inline bool theta_is_within_limit(const BasisOutline *outline) {
    return traits_most_theta(outline) <= MAX_THETA;
}

/* Fits one model, which is not `uniform`, to any number of sets of rows. */
typedef struct ShrinkageSolver ShrinkageSolver;

/* NULL if the pool is exhausted. */
ShrinkageSolver *shrinkage_solver_new(Pool *pool, Shrinkage shrinkage, const ShrinkageShape *shape);

/* Once, before any fit. `terms` lists outline.n_terms of the basis, or is NULL for all of them.
 * MARLIK_TOO_LARGE if the model needs a theta beyond the limit. */
marlik_status shrinkage_set_terms(ShrinkageSolver *self, const marlik_basis *basis,
                                  const int *terms);

/* The rows are a Factor's unless the shape is `is_dual`. A `held` start keeps theta, though
 * `sparse` still chooses its terms afresh. */
marlik_status shrinkage_fit(ShrinkageSolver *self, const RotatedRows *rows,
                            const marlik_prior *prior, const ThetaStart *start,
                            ShrinkageFit *result);

/* The rest describe the last fit, whose rows must still be there. */

/* Its arrays come from the pool. */
marlik_status shrinkage_posterior(const ShrinkageSolver *self, Pool *pool,
                                  BasisPosterior *posterior);

/* At rows of phi (n_rows x M). The variances are without the noise; NULL spares the posterior. */
marlik_status shrinkage_predict(const ShrinkageSolver *self, const double *phi, int64_t n_rows,
                                int64_t ld, double *means, double *variances);

/* Given the fitted rows before their rotation: each one's residual, and its variance with the
 * noise, when predicted from the others under the same prior. Both are NaN for a row of weight 0.
 */
marlik_status shrinkage_leave_one_out(const ShrinkageSolver *self, const double *phi, int64_t ld,
                                      const RowTargets *rows, double *residuals, double *variances);
