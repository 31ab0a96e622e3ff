/* An exact Gaussian process: t = w0 + f(x) + noise, where f has the covariance k / alpha. It is the
 * model of dual_form.h with a copy of its rows. Calls that take points accept any number. */
#pragma once

#include "infer/dual_form.h"
#include "model/process_inputs.h"

enum { MAX_PROCESS_ROWS = 10000, PROCESS_BLOCK = 256 };

/* Past so many rows, later fits hold theta. On centres it is tuned on a fixed sample of so many. */
enum { TUNING_ROWS = 2000 };

typedef struct {
    int max_rows;
    DualForm *model; /* its dual weights and leave-one-out errors are the process's */
    Points inputs;
    double *targets, *weights;
    Covariance covariance; /* with the fit's theta */
    marlik_prior prior;    /* with the fit's alpha and beta */
    double log_evidence;   /* ln p(t | theta, alpha, beta) */
    double least_noise;    /* of the start, for every search that follows from it */
    double *cross;         /* [max_rows x PROCESS_BLOCK] */
    double *squares;       /* room for inputs.squares, or NULL if they are not kept */
    double *work, *prior_values;
    int *order;
} Process;

/* Takes from the pool; check it afterwards. It does not set `squares`. */
Process process_new(Pool *pool, int max_rows, int n_inputs, int max_theta);

/* `room` is for 3 dim theta values. */
ThetaPrior process_theta_prior(const Covariance *covariance, double *room);

/* From the prior's mean a search can stop where fine detail passes for noise, so a cold one tries
 * these starts too. The start's theta is written to `theta`. */
typedef enum { SHORT_LENGTHS, LITTLE_NOISE, N_RESTARTS } Restart;
ThetaStart process_restart(const Covariance *covariance, Restart restart, double typical_weight,
                           double *theta);

/* Tunes theta and whichever of alpha and beta is 0, and fits at the result. A start of {0} is cold.
 * tuned->theta is process->covariance.theta, and `evaluations` counts those on all the rows. */
marlik_status process_tune(Process *process, const Covariance *covariance, const ProcessRows *rows,
                           const marlik_prior *prior, const ThetaStart *start, ThetaOptimum *tuned);

/* Fits at the covariance's theta and the prior's alpha and beta. */
marlik_status process_fit(Process *process, const Covariance *covariance, const ProcessRows *rows,
                          const marlik_prior *prior);

/* The mean and variance of w0 + f(x), without the noise. Variances cost O(N^2) a point, and means
 * O(N); `variances` may be NULL. */
void process_predict(Process *process, const Points *points, double *means, double *variances);

/* The equivalent kernel [3.62] into out (rows x points): each target's weight in each mean. */
void process_equivalent_kernel(const Process *process, const Points *points, double *out);

/* Rough costs; the second is of one point's mean and variance. */
double process_tune_seconds(const Covariance *covariance, int n_rows, bool warm);
double process_predict_seconds(const Covariance *covariance, int n_rows);
