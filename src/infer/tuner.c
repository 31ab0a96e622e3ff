/* Newton steps in a trust region, with the average information (Gilmour, Thompson and Cullis 1995)
 * in place of the Hessian. */
#include "infer/tuner.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"
#include "infer/search.h"

enum { MAX_EVALUATIONS = 150, MAX_DAMPINGS = 60, MAX_STARTS = 12 };
#define FIRST_RADIUS 1.5 /* the most that any entry of x moves in a step */
#define MAX_RADIUS 3.0
#define SHORT_STEP 0.8        /* of the radius */
#define LEAST_GAIN 0.01       /* nats: a step that promises less is not taken */
#define FIRST_NOISE_RATIO 0.1 /* of a cold start's lambda to the signal */
#define LEAST_SECANT_SHARE 0.2
#define LEAST_CURVATURE 1e-9

typedef struct {
    double *x; /* theta, then ln lambda */
    PriorScale scale;
    TunerValue value;
    double beta, log_likelihood, log_prior, score;
} SearchPoint;

struct Tuner {
    TunerObjective objective;
    ThetaPrior theta_prior;
    marlik_prior prior;
    int size, evaluations;
    SearchPoint here, trial;
    bool is_current; /* the objective was last evaluated at `here` */
    double narrowing;
    TunerSlopes slopes;
    double *gradient, *curvature; /* of the score at `here`; minus its Hessian, lower triangle */
    double *step, *fall, *root;
};

Tuner *tuner_new(Pool *pool, int max_theta) {
    const int64_t size = max_theta + 1;
    const Tuner parts = {
        .here.x = POOL_NEW(pool, double, size),
        .trial.x = POOL_NEW(pool, double, size),
        .slopes.misfit = POOL_NEW(pool, double, size),
        .slopes.penalty = POOL_NEW(pool, double, size),
        .slopes.information = POOL_NEW(pool, double, size *size),
        .gradient = POOL_NEW(pool, double, size),
        .curvature = POOL_NEW(pool, double, size *size),
        .step = POOL_NEW(pool, double, size),
        .fall = POOL_NEW(pool, double, size),
        .root = POOL_NEW(pool, double, size *size),
    };
    return POOL_COPY(pool, parts);
}

static bool lambda_is_fixed(const Tuner *self) {
    return self->prior.alpha > 0 && self->prior.beta > 0;
}

static double best_beta(const Totals *totals, const marlik_prior *prior, double lambda,
                        double misfit) {
    if (prior->beta > 0)
        return prior->beta;
    if (prior->alpha > 0 && isfinite(lambda))
        return prior->alpha / lambda;
    return totals->n > 0 ? fmin(totals->n / misfit, totals->max_beta) : totals->max_beta;
}

marlik_evidence tuner_evidence_at(const Totals *totals, const marlik_prior *prior, double lambda,
                                  TunerValue value) {
    double beta = best_beta(totals, prior, lambda, value.misfit);
    if (prior->max_beta > 0 && prior->beta == 0)
        beta = fmin(beta, prior->max_beta);
    return (marlik_evidence){tuner_log_likelihood(totals, value, beta),
                             prior->alpha > 0 ? prior->alpha : lambda * beta, .beta = beta};
}

static double beta_at(const Tuner *self, double lambda, double misfit) {
    return best_beta(&self->objective.totals, &self->prior, lambda, misfit);
}

static double least_ln_lambda(const Tuner *self, const SearchPoint *at) {
    const double at_max_beta = self->prior.alpha / self->objective.totals.max_beta;
    return log(fmax(at->scale.least_lambda, at_max_beta));
}

static void prepare(Tuner *self, SearchPoint *at) {
    at->scale = self->objective.prepare(self->objective.context, at->x);
}

/* The score is NaN where the objective fails, and every comparison then rejects it. */
static void evaluate(Tuner *self, SearchPoint *at) {
    const ThetaPrior *prior = &self->theta_prior;
    const double lambda = exp(at->x[prior->size]);
    at->value = self->objective.value(self->objective.context, lambda);
    at->beta = beta_at(self, lambda, at->value.misfit);
    at->log_likelihood = tuner_log_likelihood(&self->objective.totals, at->value, at->beta);
    at->log_prior = 0;
    for (int i = 0; i < prior->size; i++)
        at->log_prior -= square((at->x[i] - prior->mean[i]) / prior->sd[i]) / 2;
    at->score = at->log_likelihood + at->log_prior - log1p(at->scale.signal / lambda) / 2;
    self->evaluations++;
}

/* Takes beta out of the search: it is fixed, or alpha / lambda for a fixed alpha, or at its best.
 * ln beta has the slope (n - beta S) / 2, the information beta S / 2, and a cross term with x_i of
 * size beta dS_i / 2. */
static void eliminate_beta(Tuner *self) {
    const int size = self->size, last = size - 1;
    const Totals *totals = &self->objective.totals;
    const double beta = self->here.beta, misfit = self->here.value.misfit;
    const double *slope = self->slopes.misfit;
    if (self->prior.beta > 0)
        return;
    if (self->prior.alpha > 0) {
        self->gradient[last] -= (totals->n - beta * misfit) / 2;
        cblas_daxpy(size, -beta / 2, slope, 1, self->curvature + last, size);
        self->curvature[size * size - 1] += beta * (misfit - slope[last]) / 2;
    } else if (beta < totals->max_beta) {
        for (int j = 0; j < size; j++)
            cblas_daxpy(size - j, -beta / 2 * (slope[j] / misfit), slope + j, 1,
                        self->curvature + j * (size + 1), 1);
    }
}

/* The gradient and curvature of the score. For a part of K that the data reject, the average
 * information is 0, but the true curvature is -rate x gradient while the part is small, and falls
 * to 0 as it grows. Half of that is added, or hundreds of idle inputs would cost no evidence. */
static void assemble(Tuner *self) {
    const int size = self->size, last = size - 1;
    const SearchPoint *here = &self->here;
    const TunerSlopes *slopes = &self->slopes;
    for (int j = 0; j < size; j++) {
        self->gradient[j] = -(here->beta * slopes->misfit[j] + slopes->penalty[j]) / 2;
        for (int i = j; i < size; i++)
            self->curvature[j * size + i] = here->beta * slopes->information[j * size + i] / 2;
    }
    eliminate_beta(self);
    for (int i = 0; i < last; i++) {
        const double precision = 1 / square(self->theta_prior.sd[i]);
        const double rate = self->theta_prior.rate ? self->theta_prior.rate[i] : 0;
        self->curvature[i * (size + 1)] += precision + fmax(-rate * self->gradient[i], 0) / 2;
        self->gradient[i] -= precision * (here->x[i] - self->theta_prior.mean[i]);
    }
    const double share = 1 / (1 + here->scale.signal / exp(here->x[last]));
    self->curvature[size * size - 1] += share * (1 - share) / 2 + LEAST_CURVATURE;
}

static marlik_status differentiate(Tuner *self) {
    PASS(self->objective.slopes(self->objective.context, &self->slopes));
    assemble(self);
    return isfinite(cblas_dasum(self->size, self->gradient, 1)) ? MARLIK_OK : MARLIK_NOT_FINITE;
}

/* The average information can be far from the Hessian, and the steps then zigzag. One BFGS update
 * makes it agree with how the gradient fell along the last step. */
static void apply_secant(Tuner *self) {
    const int size = self->size;
    double *image = self->root;
    cblas_dsymv(CblasColMajor, CblasLower, size, 1, self->curvature, size, self->step, 1, 0, image,
                1);
    const double modelled = cblas_ddot(size, self->step, 1, image, 1);
    const double seen = cblas_ddot(size, self->step, 1, self->fall, 1);
    if (modelled > 0 && seen > LEAST_SECANT_SHARE * modelled) {
        cblas_dsyr(CblasColMajor, CblasLower, size, -1 / modelled, image, 1, self->curvature, size);
        cblas_dsyr(CblasColMajor, CblasLower, size, 1 / seen, self->fall, 1, self->curvature, size);
    }
}

static marlik_status follow_step(Tuner *self) {
    memcpy(self->fall, self->gradient, sizeof(double) * self->size);
    PASS(differentiate(self));
    cblas_daxpy(self->size, -1, self->gradient, 1, self->fall, 1);
    apply_secant(self);
    return MARLIK_OK;
}

/* The Cholesky factor of the curvature's block over `free`, with `damping` on its diagonal. */
static bool factor_curvature(Tuner *self, Span free, double damping) {
    const int n = (int)free.count, size = self->size;
    for (int j = 0; j < n; j++) {
        memcpy(self->root + j * (n + 1), self->curvature + (free.first + j) * (size + 1),
               sizeof(double) * (n - j));
        self->root[j * (n + 1)] += damping;
    }
    return n == 0 || LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', n, self->root, n) == 0;
}

static double longest_move(const Tuner *self) {
    return fabs(self->step[cblas_idamax(self->size, self->step, 1)]);
}

/* Damps the Newton step over `free` until it fits the radius. The rest of the step is 0. */
static void solve_step(Tuner *self, Span free, double radius) {
    const int n = (int)free.count;
    const double *gradient = self->gradient + free.first;
    double *step = self->step + free.first, damping = 0;
    memset(self->step, 0, sizeof(double) * self->size);
    for (int attempt = 0; n > 0 && attempt < MAX_DAMPINGS; attempt++) {
        if (!factor_curvature(self, free, damping)) {
            damping = fmax(10 * damping, 1e-6);
            continue;
        }
        memcpy(step, gradient, sizeof(double) * n);
        cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, n, self->root, n, step,
                    1);
        const double energy = cblas_ddot(n, step, 1, step, 1);
        cblas_dtrsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, n, self->root, n, step, 1);
        const double excess = longest_move(self) / radius;
        if (excess <= 1)
            return;
        damping += (1.1 * excess - 1) * energy / cblas_ddot(n, step, 1, step, 1);
    }
}

static double predicted_gain(Tuner *self) {
    const int size = self->size;
    double *slope = self->root;
    memcpy(slope, self->gradient, sizeof(double) * size);
    cblas_dsymv(CblasColMajor, CblasLower, size, -0.5, self->curvature, size, self->step, 1, 1,
                slope, 1);
    return cblas_ddot(size, slope, 1, self->step, 1);
}

static bool is_at_floor(const Tuner *self) {
    return self->here.x[self->size - 1] < least_ln_lambda(self, &self->here) + 0.1;
}

/* A step that would take lambda below its floor stops there, and the next leaves lambda alone. */
static void choose_step(Tuner *self, bool held, double radius) {
    const int last = self->size - 1, first = held ? last : 0;
    const Span without_lambda = {first, last - first}, with_lambda = {first, last - first + 1};
    solve_step(self, lambda_is_fixed(self) ? without_lambda : with_lambda, radius);
    const double room = least_ln_lambda(self, &self->here) - self->here.x[last];
    if (self->step[last] >= fmin(room, 0))
        return;
    if (is_at_floor(self))
        solve_step(self, without_lambda, radius);
    else
        cblas_dscal(self->size, room / self->step[last], self->step, 1);
}

/* Raises lambda until the objective can be evaluated. */
static marlik_status begin(Tuner *self, const ThetaStart *start) {
    const int last = self->size - 1;
    SearchPoint *here = &self->here;
    if (last > 0)
        memmove(here->x, start->theta ? start->theta : self->theta_prior.mean,
                sizeof(double) * last);
    prepare(self, here);
    double lambda = start->lambda;
    if (lambda_is_fixed(self))
        lambda = self->prior.alpha / self->prior.beta;
    else if (!(lambda > 0 && isfinite(lambda)))
        lambda = here->scale.signal > 0 ? FIRST_NOISE_RATIO * here->scale.signal : 1;
    here->x[last] = fmax(log(lambda), least_ln_lambda(self, here));
    for (evaluate(self, here); !isfinite(here->score); evaluate(self, here)) {
        if (self->evaluations == MAX_STARTS)
            return MARLIK_NOT_FINITE;
        here->x[last] += MAX_RADIUS;
        prepare(self, here);
    }
    return isinf(start->leeway) ? MARLIK_OK : differentiate(self);
}

/* Laplace's method adds ln p(theta) + (dim / 2) ln 2 pi - (1/2) ln |H| to the evidence, with H the
 * curvature in theta when lambda is kept at its best. This is the log of the prior's volume over
 * the posterior's. H is a Schur complement, so |H| = |whole curvature| / its entry for lambda. */
static double narrowing_here(Tuner *self) {
    const int last = self->size - 1;
    const bool follows = !lambda_is_fixed(self) && !is_at_floor(self);
    const int n = last + follows;
    double damping = 0;
    assemble(self);
    for (int attempt = 0; attempt < MAX_DAMPINGS && !factor_curvature(self, (Span){0, n}, damping);
         attempt++)
        damping = fmax(10 * damping, LEAST_CURVATURE);
    double narrowing = follows ? -log(self->curvature[n * n - 1] + damping) / 2 : 0;
    for (int i = 0; i < n; i++)
        narrowing += log(self->root[i * (n + 1)] * (i < last ? self->theta_prior.sd[i] : 1));
    return fmax(narrowing, 0);
}

/* Moves there if that gains anything, and returns the gain. */
static double try_step(Tuner *self) {
    const SearchPoint left = self->here;
    for (int i = 0; i < self->size; i++)
        self->trial.x[i] = left.x[i] + self->step[i];
    prepare(self, &self->trial);
    evaluate(self, &self->trial);
    const double gain = self->trial.score - left.score;
    self->is_current = gain > 0 && isfinite(gain);
    if (self->is_current) {
        self->here = self->trial;
        self->trial = left;
    }
    return gain;
}

static marlik_status climb(Tuner *self, const ThetaStart *start, bool *converged) {
    double radius = FIRST_RADIUS, promised = 0;
    self->is_current = true;
    while (self->evaluations < MAX_EVALUATIONS) {
        choose_step(self, start->held, radius);
        promised = predicted_gain(self);
        /* A step that nears the radius is on a slope or a plateau, however little it promises. */
        const double move = longest_move(self);
        *converged = !(promised >= LEAST_GAIN) ||
                     (promised < start->leeway && move < SHORT_STEP * fmin(radius, FIRST_RADIUS));
        if (*converged)
            break;
        const double kept = try_step(self) / promised;
        radius = kept > 0.6 ? fmin(2 * radius, MAX_RADIUS) : kept > 0.2 ? radius : move / 2.5;
        if (self->is_current)
            PASS(follow_step(self));
    }
    self->narrowing = narrowing_here(self);
    if (*converged && promised >= LEAST_GAIN)
        (void)try_step(self);
    if (!self->is_current) {
        prepare(self, &self->here);
        evaluate(self, &self->here);
    }
    return MARLIK_OK;
}

static ThetaOptimum result_here(Tuner *self, bool converged) {
    const SearchPoint *here = &self->here;
    const bool exact = self->prior.beta == 0 &&
                       (is_at_floor(self) || here->beta >= self->objective.totals.max_beta);
    const double laplace = here->log_prior - self->narrowing,
                 alpha = exp(here->x[self->size - 1]) * here->beta;
    return (ThetaOptimum){
        .evidence = {.log_evidence = here->log_likelihood + laplace,
                     .alpha = self->prior.alpha > 0 ? self->prior.alpha : alpha,
                     .beta = here->beta,
                     .gamma = self->slopes.gamma,
                     .status = !converged ? MARLIK_FIT_NOT_CONVERGED
                               : exact    ? MARLIK_FIT_EXACT
                                          : MARLIK_FIT_OK},
        .laplace = laplace,
        .score = here->score,
        .evaluations = self->evaluations,
        .theta = here->x,
    };
}

/* At an infinite alpha the data say nothing of theta, and its integral is 1. */
static ThetaOptimum result_without_signal(Tuner *self, const ThetaStart *start, double total) {
    const double beta = beta_at(self, INFINITY, total);
    const double value =
        tuner_log_likelihood(&self->objective.totals, (TunerValue){total, 0}, beta);
    if (self->size > 1)
        memmove(self->step, start->held && start->theta ? start->theta : self->theta_prior.mean,
                sizeof(double) * (self->size - 1));
    return (ThetaOptimum){.evidence = {value, INFINITY, beta, 0, MARLIK_FIT_NO_SIGNAL},
                          .score = value,
                          .evaluations = self->evaluations,
                          .theta = self->step};
}

static marlik_status maximise(Tuner *self, const TunerObjective *objective,
                              const ThetaPrior *theta_prior, const marlik_prior *prior,
                              const ThetaStart *start, ThetaOptimum *tuned) {
    self->objective = *objective;
    totals_limit_beta(&self->objective.totals, start->least_noise);
    self->theta_prior = *theta_prior;
    self->prior = *prior;
    self->size = theta_prior->size + 1;
    self->evaluations = 0;
    self->slopes.leeway = start->leeway / 2;
    const Totals *totals = &self->objective.totals;
    const bool varies = objective->total * totals->max_beta > totals->n;
    if (totals->n == 0 || (!varies && prior->alpha == 0)) {
        *tuned = result_without_signal(self, start, 0);
        return MARLIK_OK;
    }
    bool converged = false;
    PASS(begin(self, start));
    /* K may be constant but for rounding, as when all rows share their inputs. */
    if (prior->alpha == 0 && self->here.scale.signal < self->here.scale.least_lambda) {
        *tuned = result_without_signal(self, start, objective->total);
        return MARLIK_OK;
    }
    if (isinf(start->leeway)) {
        const SearchPoint *here = &self->here;
        const double lambda = exp(here->x[self->size - 1]);
        *tuned = (ThetaOptimum){tuner_evidence_at(totals, prior, lambda, here->value),
                                .score = here->score, self->evaluations, here->x};
        return MARLIK_OK;
    }
    PASS(climb(self, start, &converged));
    *tuned = result_here(self, converged);
    if (prior->alpha == 0) {
        const ThetaOptimum without = result_without_signal(self, start, objective->total);
        if (without.score >= tuned->score - (start->held ? self->here.log_prior : 0))
            *tuned = without;
    }
    return MARLIK_OK;
}

marlik_status tuner_maximise(Tuner *self, const TunerObjective *objective,
                             const ThetaPrior *theta_prior, const marlik_prior *prior,
                             const ThetaStart *start, ThetaOptimum *tuned) {
    marlik_prior own = *prior;
    PASS(maximise(self, objective, theta_prior, &own, start, tuned));
    return prior_caps_beta(&own, &tuned->evidence)
               ? maximise(self, objective, theta_prior, &own, start, tuned)
               : MARLIK_OK;
}
