/* v_j = exp(f_j' theta) / sum of the same, with the traits f of traits.h and theta tuned. */
#include <cblas.h>
#include <string.h>

#include "base/status.h"
#include "fit/shrinkage/among_weights.h"
#include "fit/shrinkage/shrinkage.h"
#include "fit/shrinkage/term_covariance.h"

typedef struct {
    AmongWeights *among_weights; /* these two, or the next two */
    Tuner *tuner;
    AmongRows *among_rows;
    TermCovariance covariance;
    double *weights, *scales;
} RelevanceWork;

static void *work_new(Pool *pool, const ShrinkageShape *shape) {
    const int n_basis = (int)shape->outline.n_terms, n_rows = (int)shape->n_rows;
    const int n_theta = (int)traits_most_theta(&shape->outline);
    RelevanceWork parts = {.weights = POOL_NEW(pool, double, n_basis + 1),
                           .scales = POOL_NEW(pool, double, n_basis)};
    if (shape->among_rows) {
        parts.among_rows = among_rows_new(pool, n_rows, n_theta);
        parts.covariance = term_covariance_new(pool, n_rows, n_basis, n_theta);
    } else {
        parts.among_weights = among_weights_new(pool, n_basis, n_theta);
        parts.tuner = tuner_new(pool, n_theta);
    }
    RelevanceWork *self = POOL_NEW(pool, RelevanceWork, 1);
    if (self)
        *self = parts;
    return self;
}

static marlik_status tune_among_weights(RelevanceWork *self, const ShrinkageTask *task,
                                        const Problem *problem, Tuned *tuned) {
    const TuningObjective objective =
        among_weights_objective(self->among_weights, problem, task->traits);
    PASS(tuner_maximise(self->tuner, &objective, &task->traits->prior, task->prior, task->start,
                        tuned));
    if (isfinite(tuned->evidence.alpha))
        memcpy(self->weights + problem->first, among_weights_mean(self->among_weights),
               sizeof(double) * problem->cols);
    return MARLIK_OK;
}

/* The rotation has dealt with the row weights and the intercept, but for what they add to ln p. */
static marlik_status tune_among_rows(RelevanceWork *self, const ShrinkageTask *task,
                                     const Problem *problem, Tuned *tuned) {
    const CovarianceProvider covariance =
        term_covariance_of(&self->covariance, problem, task->traits);
    const RowTargets rows = {problem->rows, problem->b, NULL};
    TuningObjective objective =
        among_rows_objective(self->among_rows, &covariance, &rows, MARLIK_INTERCEPT_NONE);
    objective.totals = problem->totals;
    PASS(tuner_maximise(among_rows_tuner(self->among_rows), &objective, &covariance.prior,
                        task->prior, task->start, tuned));
    if (isfinite(tuned->evidence.alpha))
        term_covariance_weights(&self->covariance, among_rows_weights(self->among_rows).dual,
                                self->weights + problem->first);
    return MARLIK_OK;
}

static marlik_status fit(void *work, const ShrinkageTask *task, Shrunk *shrunk) {
    RelevanceWork *self = work;
    const RotatedRows *rows = task->rows;
    const Problem problem = rotated_problem(rows, task->prior->intercept);
    const int n_basis = rows->n_basis;
    Tuned tuned;
    memset(self->weights, 0, sizeof(double) * (n_basis + 1));
    PASS(self->among_rows ? tune_among_rows(self, task, &problem, &tuned)
                          : tune_among_weights(self, task, &problem, &tuned));
    if (problem.intercept == MARLIK_INTERCEPT_FLAT) {
        const double explained =
            cblas_ddot(n_basis, rows->columns + rows->ld, rows->ld, self->weights + 1, 1);
        self->weights[0] = (rows->target[0] - explained) / rows->columns[0];
    }
    traits_variances(task->traits, tuned.theta, self->scales, NULL);
    for (int j = 0; j < n_basis; j++)
        self->scales[j] = sqrt(self->scales[j]);
    *shrunk = (Shrunk){
        .evidence = tuned.evidence,
        .laplace = tuned.laplace,
        .weights = self->weights,
        .scales = self->scales,
        .n_terms = n_basis,
        .n_theta = task->traits->prior.size,
        .warm = tuning_warm_start(&tuned),
        .evaluations = tuned.evaluations,
    };
    return MARLIK_OK;
}

static double seconds(const ShrinkageShape *shape, bool warm) {
    const int n_basis = (int)shape->outline.n_terms, n_rows = (int)shape->n_rows;
    const int n_theta = (int)traits_most_theta(&shape->outline);
    const double evaluation = shape->among_rows ? among_rows_seconds(n_rows, n_theta) +
                                                      term_covariance_seconds(n_rows, n_basis)
                                                : among_weights_seconds(n_basis, n_theta);
    return tuning_evaluations(warm) * evaluation;
}

const ShrinkageType relevance_shrinkage = {"relevance", true, work_new, fit, seconds};
