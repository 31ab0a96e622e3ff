/* v_j = exp(f_j' theta) / sum of the same, with the traits f of traits.h and theta tuned. */
#include <cblas.h>
#include <string.h>

#include "base/status.h"
#include "infer/shrinkage/primal_form.h"
#include "infer/shrinkage/shrinkage.h"
#include "infer/shrinkage/term_covariance.h"

typedef struct {
    PrimalForm *primal; /* with `tuner`; or in the dual form, `dual` with `covariance` */
    Tuner *tuner;
    DualForm *dual;
    TermCovariance covariance;
    double *weights, *scales;
} RelevanceWork;

static void *work_new(Pool *pool, const ShrinkageShape *shape) {
    const int n_basis = (int)shape->outline.n_terms, n_rows = (int)shape->n_rows;
    const int n_theta = (int)traits_most_theta(&shape->outline);
    RelevanceWork parts = {.weights = POOL_NEW(pool, double, n_basis + 1),
                           .scales = POOL_NEW(pool, double, n_basis)};
    if (shape->is_dual) {
        parts.dual = dual_form_new(pool, n_rows, n_theta);
        parts.covariance = term_covariance_new(pool, n_rows, n_basis, n_theta);
    } else {
        parts.primal = primal_form_new(pool, n_basis, n_theta);
        parts.tuner = tuner_new(pool, n_theta);
    }
    return POOL_COPY(pool, parts);
}

static marlik_status tune_primal(RelevanceWork *self, const ShrinkageTask *task,
                                 const Problem *problem, ThetaOptimum *tuned) {
    const TunerObjective objective = primal_form_objective(self->primal, problem, task->traits);
    PASS(tuner_maximise(self->tuner, &objective, &task->traits->prior, task->prior, task->start,
                        tuned));
    if (isfinite(tuned->evidence.alpha))
        memcpy(self->weights + problem->first, primal_form_mean(self->primal),
               sizeof(double) * problem->cols);
    return MARLIK_OK;
}

/* The rotation has dealt with the row weights and the intercept, but for what they add to ln p. */
static marlik_status tune_dual(RelevanceWork *self, const ShrinkageTask *task,
                               const Problem *problem, ThetaOptimum *tuned) {
    const CovarianceProvider covariance =
        term_covariance_of(&self->covariance, problem, task->traits);
    const RowTargets rows = {problem->rows, problem->b, NULL};
    TunerObjective objective =
        dual_form_objective(self->dual, &covariance, &rows, MARLIK_INTERCEPT_NONE);
    objective.totals = problem->totals;
    PASS(tuner_maximise(dual_form_tuner(self->dual), &objective, &covariance.prior, task->prior,
                        task->start, tuned));
    if (isfinite(tuned->evidence.alpha))
        term_covariance_weights(&self->covariance, dual_form_weights(self->dual).dual,
                                self->weights + problem->first);
    return MARLIK_OK;
}

static marlik_status fit(void *work, const ShrinkageTask *task, ShrinkageFit *result) {
    RelevanceWork *self = work;
    const RotatedRows *rows = task->rows;
    const Problem problem = rotated_problem(rows, task->prior->intercept);
    const int n_basis = rows->n_basis;
    ThetaOptimum tuned;
    memset(self->weights, 0, sizeof(double) * (n_basis + 1));
    PASS(self->dual ? tune_dual(self, task, &problem, &tuned)
                    : tune_primal(self, task, &problem, &tuned));
    if (problem.intercept == MARLIK_INTERCEPT_FLAT) {
        const double explained =
            cblas_ddot(n_basis, rows->columns + rows->ld, rows->ld, self->weights + 1, 1);
        self->weights[0] = (rows->target[0] - explained) / rows->columns[0];
    }
    traits_variances(task->traits, tuned.theta, self->scales, NULL);
    for (int j = 0; j < n_basis; j++)
        self->scales[j] = sqrt(self->scales[j]);
    *result = (ShrinkageFit){
        .evidence = tuned.evidence,
        .laplace = tuned.laplace,
        .weights = self->weights,
        .scales = self->scales,
        .n_terms = n_basis,
        .n_theta = task->traits->prior.size,
        .warm = tuner_warm_start(&tuned),
    };
    return MARLIK_OK;
}

static double seconds(const ShrinkageShape *shape, bool warm) {
    const int n_basis = (int)shape->outline.n_terms, n_rows = (int)shape->n_rows;
    const int n_theta = (int)traits_most_theta(&shape->outline);
    const double evaluation = shape->is_dual ? dual_form_seconds(n_rows, n_theta) +
                                                   term_covariance_seconds(n_rows, n_basis)
                                             : primal_form_seconds(n_basis, n_theta);
    return tuner_evaluations(warm) * evaluation;
}

const ShrinkageType relevance_shrinkage = {"relevance", true, work_new, fit, seconds};
