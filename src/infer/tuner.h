/* The one optimiser of tuned models. With a prior covariance K(theta) / alpha of the N rows and
 * lambda = alpha / beta, it maximises
 *
 *     ln p(t | theta, alpha, beta) + ln p(theta) + (1/2) ln(lambda / (lambda + signal))
 *     ln p(t | ...) = (n/2) ln(beta / 2 pi) - beta S / 2 - D / 2 + offset
 *
 * S and D depend on x = (theta, ln lambda) alone, so beta has a closed form and the search is over
 * x. The last term is half the log of the noise's share of the prior variance. It keeps the noise
 * at a level that the data cannot exclude, and is no part of the evidence. */
#pragma once

#include <math.h>

#include "linalg/problem.h"
#include "linalg/rates.h"

/* A step costs O(dim theta^3). */
enum { MAX_THETA = 1024 };

/* Independent Gaussians. */
typedef struct {
    int size;
    const double *mean, *sd;
    /* What theta_i adds to K fades as exp(rate[i] theta_i): 1 for the log of a variance, -2 for
     * that of a length. It gives the curvature of a part that the data reject. NULL for 0. */
    const double *rate;
} ThetaPrior;

/* What is known of K before lambda is chosen. */
typedef struct {
    double signal;       /* the sum of c K(x, x) over n, with K centred under a flat intercept */
    double least_lambda; /* below this, rounding in K would pass for signal */
} PriorScale;

/* With B = K / lambda + diag(1 / c), P its inverse less what a flat intercept explains, and
 * a = P t. */
typedef struct {
    double misfit;  /* S = t'a */
    double log_det; /* D, which is 0 at an infinite lambda; NaN if B cannot be factored */
} TunerValue;

static inline double tuner_log_likelihood(const Totals *totals, TunerValue value, double beta) {
    return (totals->n * log(beta / (2 * M_PI)) - beta * value.misfit - value.log_det) / 2 +
           totals->offset;
}

/* Of a fit that holds lambda, with beta at its best unless the prior fixes it. gamma is 0. */
marlik_evidence tuner_evidence_at(const Totals *totals, const marlik_prior *prior, double lambda,
                                  TunerValue value);

/* Derivatives in x, whose size is dim theta + 1. */
typedef struct {
    double *misfit;      /* of S */
    double *penalty;     /* of D + ln(1 + signal / lambda) */
    double *information; /* [size x size], lower triangle: (dB_i a)' P (dB_j a) */
    double gamma;        /* -dD / d ln lambda [3.91] */
    double leeway;       /* given: the nats that an estimate of `penalty` may cost the optimum */
} TunerSlopes;

/* Each `value` follows one `prepare`, and each `slopes` one `value`. */
typedef struct {
    void *context;
    Totals totals;
    double total; /* S at an infinite lambda */
    PriorScale (*prepare)(void *context, const double *theta);
    TunerValue (*value)(void *context, double lambda);
    marlik_status (*slopes)(void *context, TunerSlopes *slopes);
} TunerObjective;

/* {0} is a cold start. */
typedef struct {
    const double *theta; /* NULL for the prior's mean */
    double lambda;       /* 0 or infinite for a guess */
    bool held;           /* tune only alpha and beta */
    double least_noise;  /* the variance of the rounding in t, if t was shifted; or 0 */
    /* In nats, or 0. A step that promises less is the last, and no slopes are taken after it. So
     * gamma and the curvature are those of the point before. If it is infinite, the start is only
     * evaluated, and gamma and `laplace` are 0. */
    double leeway;
} ThetaStart;

/* Chance alone gains half a nat for each parameter. So a search that is one of many, or that only
 * gives another its start, need not be exact. */
#define ROUGH_LEEWAY 1.0
#define USUAL_LEEWAY 0.5

typedef struct {
    /* log_evidence has theta integrated out. The status is `no_signal` if the search did not beat
     * an infinite alpha, `exact_fit` at the floor on the noise, or `not_converged`. */
    marlik_evidence evidence;
    double laplace; /* what integrating added to ln p(t | theta, alpha, beta); at most 0 */
    double score;   /* what was maximised, to choose among starts */
    int evaluations;
    const double *theta; /* in the Tuner, until its next search */
} ThetaOptimum;

typedef struct Tuner Tuner;

/* For up to max_theta parameters. NULL if the pool is exhausted. */
Tuner *tuner_new(Pool *pool, int max_theta);

/* Holds prior->alpha and prior->beta unless they are 0. If the resulting alpha is finite, the
 * objective's last `value` was at the result. start->theta may be an earlier result. */
marlik_status tuner_maximise(Tuner *self, const TunerObjective *objective,
                             const ThetaPrior *theta_prior, const marlik_prior *prior,
                             const ThetaStart *start, ThetaOptimum *tuned);

static inline ThetaStart tuner_warm_start(const ThetaOptimum *tuned) {
    return (ThetaStart){.theta = tuned->theta,
                        .lambda = tuned->evidence.alpha / tuned->evidence.beta};
}

/* The usual number of evaluations, and the optimiser's own time for each. */
static inline int tuner_evaluations(bool warm) {
    return warm ? 4 : 10;
}

static inline double tuner_step_seconds(int n_theta) {
    return 2e-6 + (n_theta + 100.0) * n_theta * n_theta / PEAK_RATE;
}
