/* A subset of k terms, each with its own variance w_j^2 + var w_j from least squares. Its score is
 *
 *     ln p(t | the scaled terms) + sum of ln pi_j + ln k! - 2 k
 *
 * where the prior probabilities pi_j go as v_j^(1/4) of a relevance fit, or are equal if theta
 * would be too long. Terms are added by their gain and then removed by their loss, and that is
 * repeated from the best subset seen while it improves. */
#include <cblas.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"
#include "infer/search.h"
#include "infer/shrinkage/shrinkage.h"
#include "infer/shrinkage/subset.h"
#include "linalg/reduction.h"

enum {
    MAX_TERMS = 500,
    MAX_ROUNDS = 6,
    PATIENCE = 30, /* additions past twice the best size, before giving up */
};
#define MOST_TERMS_PER_ROW 0.6
#define COST_OF_TERM 2.0
#define LEAST_IMPROVEMENT 1e-6

typedef struct {
    void *relevance;
    double fixed_beta;
    double *log_odds; /* [M] ln pi */
    Subset subset;
    int n_best, *best;
    double best_score, *best_variances; /* in the order of `best` */
    double *scales, *weights, *kept_weights;
    Factor factor;
    FactorMaker maker;
    Reduction *reduction;
    double *spectrum_work;
} SparseWork;

static int most_terms(int64_t n_basis, int64_t n_rows) {
    const int64_t affordable = MIN(n_basis, MAX_TERMS);
    return (int)MIN(affordable, (int64_t)(MOST_TERMS_PER_ROW * (double)n_rows));
}

static void *work_new(Pool *pool, const ShrinkageShape *shape) {
    const int n_basis = (int)shape->outline.n_terms, capacity = most_terms(n_basis, shape->n_rows);
    const bool tuned = theta_is_within_limit(&shape->outline);
    const SparseWork parts = {
        .relevance = tuned ? relevance_shrinkage.work_new(pool, shape) : NULL,
        .log_odds = POOL_NEW(pool, double, n_basis),
        .subset =
            subset_new(pool, shape->is_dual ? (int)shape->n_rows : n_basis + 1, n_basis, capacity),
        .best = POOL_NEW(pool, int, capacity),
        .best_variances = POOL_NEW(pool, double, capacity),
        .scales = POOL_NEW(pool, double, n_basis),
        .weights = POOL_NEW(pool, double, n_basis + 1),
        .kept_weights = POOL_NEW(pool, double, capacity + 1),
        .factor = factor_new(pool, factor_order(capacity)),
        .maker = factor_maker_new(pool, factor_order(capacity)),
        .reduction = reduction_new(pool, capacity + 1, shape->n_rows, ROUTE_JACOBI),
        .spectrum_work = spectrum_work_new(pool, capacity + 1),
    };
    return POOL_COPY(pool, parts);
}

/* Sets ln pi from a relevance fit, whose theta and lambda it leaves in *result. */
static marlik_status set_odds(SparseWork *self, const ShrinkageTask *task, ShrinkageFit *result) {
    const int n_basis = task->rows->n_basis;
    const ThetaStart *start = task->start;
    double *odds = self->log_odds, sum = 0;
    *result = (ShrinkageFit){0};
    if (task->traits) {
        /* A fixed alpha applies to the subset, so this fit tunes its own. */
        const marlik_prior prior = {task->prior->intercept, 0, .beta = task->prior->beta};
        if (start->held && start->theta)
            *result = (ShrinkageFit){.n_theta = task->traits->prior.size, .warm = *start};
        else
            PASS(relevance_shrinkage.fit(self->relevance,
                                         &(ShrinkageTask){task->rows, task->traits, &prior, start},
                                         result));
        traits_variances(task->traits, result->warm.theta, odds, NULL);
    }
    for (int j = 0; j < n_basis; j++) {
        odds[j] = task->traits ? sqrt(sqrt(odds[j])) : 1;
        sum += odds[j];
    }
    for (int j = 0; j < n_basis; j++)
        odds[j] = log(odds[j] / sum);
    return MARLIK_OK;
}

/* The precision of the noise, if k terms leave this error. */
static double precision(const SparseWork *self, double error, int k) {
    const Totals *totals = &self->subset.problem.totals;
    if (self->fixed_beta > 0)
        return self->fixed_beta;
    return fmin((totals->n - k) / error, totals->max_beta);
}

static double fit_term(const SparseWork *self, double error, int k) {
    const double beta = precision(self, error, k);
    return ((self->subset.problem.totals.n - k) * log(beta) - beta * error) / 2;
}

/* What a term adds to the score, if k terms leave `error` without it and `explained` less with it.
 */
static double gain_of(const SparseWork *self, int term, double error, double explained, int k) {
    const double left = fmax(error - explained, 0);
    return fit_term(self, left, k) - fit_term(self, error, k) -
           log1p(precision(self, left, k) * explained) / 2 + self->log_odds[term];
}

static double log_prior(const SparseWork *self, const int *terms, int k) {
    double sum = 0;
    for (int i = 0; i < k; i++)
        sum += self->log_odds[terms[i]] + log(i + 1) - COST_OF_TERM;
    return sum;
}

/* The score at O(k), up to a constant: exact for orthogonal or for well-determined terms, at the
 * alpha that the scales imply. */
static void consider(SparseWork *self) {
    const Subset *subset = &self->subset;
    const int k = subset->size;
    const double beta = precision(self, subset->error, k);
    double score = fit_term(self, subset->error, k) - subset->log_det / 2 +
                   log_prior(self, subset->columns, k);
    for (int i = 0; i < k; i++) {
        const double spread = square(subset->weights[i]) + 2 * subset->variances[i] / beta;
        score -= (log(spread) + square(subset->weights[i]) / spread) / 2;
    }
    if (!(score > self->best_score + LEAST_IMPROVEMENT))
        return;
    self->best_score = score;
    self->n_best = k;
    for (int i = 0; i < k; i++) {
        self->best[i] = subset->columns[i];
        self->best_variances[i] = square(subset->weights[i]) + subset->variances[i] / beta;
    }
}

/* The term with the highest gain, or -1 if there is none. A bound on the gain spares most terms
 * their logarithms. */
static int best_addition(const SparseWork *self) {
    const Subset *subset = &self->subset;
    const int k = subset->size + 1;
    double most = -INFINITY;
    int found = -1;
    for (int j = 0; j < subset->problem.cols; j++) {
        if (subset->free_norms[j] == 0)
            continue;
        const double explained = square(subset->products[j]) / subset->free_norms[j];
        const double beta = precision(self, fmax(subset->error - explained, 0), k);
        if (beta * explained / 2 + self->log_odds[j] <= most)
            continue;
        const double gain = gain_of(self, j, subset->error, explained, k);
        if (gain > most) {
            most = gain;
            found = j;
        }
    }
    return found;
}

static int best_removal(const SparseWork *self) {
    const Subset *subset = &self->subset;
    double least = INFINITY;
    int found = 0;
    for (int i = 0; i < subset->size; i++) {
        const double explained = square(subset->weights[i]) / subset->variances[i];
        const double loss =
            gain_of(self, subset->columns[i], subset->error + explained, explained, subset->size);
        if (loss < least) {
            least = loss;
            found = i;
        }
    }
    return found;
}

static void search_once(SparseWork *self, const Problem *problem, int limit) {
    Subset *subset = &self->subset;
    subset_start(subset, problem);
    for (int i = 0; i < self->n_best; i++)
        subset_add(subset, self->best[i]);
    consider(self);
    while (subset->size < MIN(limit, 2 * self->n_best + PATIENCE) &&
           subset->error * problem->totals.max_beta > problem->totals.n) {
        const int term = best_addition(self);
        if (term < 0)
            break;
        if (subset_add(subset, term))
            consider(self);
    }
    while (subset->size > 1) {
        subset_remove(subset, best_removal(self));
        consider(self);
    }
}

/* A shared w0 is in every subset, so the search takes it as flat. */
static void search(SparseWork *self, const ShrinkageTask *task) {
    const bool none = task->prior->intercept == MARLIK_INTERCEPT_NONE;
    Problem problem =
        rotated_problem(task->rows, none ? MARLIK_INTERCEPT_NONE : MARLIK_INTERCEPT_FLAT);
    const int limit = MIN(most_terms(problem.cols, task->rows->n_rows), (int)problem.totals.n - 1);
    totals_limit_beta(&problem.totals, task->start->least_noise);
    self->fixed_beta = task->prior->beta;
    self->n_best = 0;
    self->best_score = -INFINITY;
    for (int round = 0; round < MAX_ROUNDS; round++) {
        const double before = self->best_score;
        search_once(self, &problem, MIN(limit, self->subset.capacity));
        if (self->n_best == 0 || self->best_score == before)
            break;
    }
}

static int ascending(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

static marlik_status fit_best(SparseWork *self, const ShrinkageTask *task,
                              marlik_evidence *evidence) {
    const int k = self->n_best, n_basis = task->rows->n_basis;
    const double sum = cblas_dasum(k, self->best_variances, 1);
    memset(self->scales, 0, sizeof(double) * n_basis);
    for (int i = 0; i < k; i++)
        self->scales[self->best[i]] = sqrt(self->best_variances[i] / sum);
    qsort(self->best, (size_t)k, sizeof(int), ascending);
    PASS(factor_of_terms(&self->maker, task->rows, self->best, k, self->scales, &self->factor));

    const Problem problem = problem_of(&self->factor, k, task->prior->intercept);
    Spectrum spectrum;
    PASS(reduction_compute(self->reduction, &problem, &spectrum));
    totals_limit_beta(&spectrum.totals, task->start->least_noise);
    *evidence = spectrum_maximise(&spectrum, task->prior, self->spectrum_work);
    PASS(reduction_weights(self->reduction, evidence->alpha / evidence->beta, self->kept_weights));
    memset(self->weights, 0, sizeof(double) * (n_basis + 1));
    self->weights[0] = self->kept_weights[0];
    for (int i = 0; i < k; i++)
        self->weights[self->best[i] + 1] = self->scales[self->best[i]] * self->kept_weights[i + 1];
    return MARLIK_OK;
}

static marlik_status fit(void *work, const ShrinkageTask *task, ShrinkageFit *result) {
    SparseWork *self = work;
    PASS(set_odds(self, task, result));
    search(self, task);
    PASS(fit_best(self, task, &result->evidence));
    result->laplace = log_prior(self, self->best, self->n_best);
    result->evidence.log_evidence += result->laplace;
    result->weights = self->weights;
    result->scales = self->scales;
    result->n_terms = self->n_best;
    result->terms = self->best;
    return MARLIK_OK;
}

/* Three rounds, in which each addition reads all of A at a quarter of the usual speed. */
static double seconds(const ShrinkageShape *shape, bool warm) {
    const double m = (double)shape->outline.n_terms;
    const double k = MIN(most_terms(shape->outline.n_terms, shape->n_rows), 200);
    const double height = shape->is_dual ? (double)shape->n_rows : m;
    const double odds =
        theta_is_within_limit(&shape->outline) ? relevance_shrinkage.seconds(shape, warm) : 0;
    return odds + (3 * k * (m * (8 * height + 200) + 50 * k * k) + 1e6) / PEAK_RATE;
}

const ShrinkageType sparse_shrinkage = {"sparse", false, work_new, fit, seconds};
