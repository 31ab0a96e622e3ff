/* Error bars that follow the held-out residuals. With e_i a residual and s_i^2 its predictive
 * variance,
 *
 *     e_i ~ Student(nu), with squared scale s_i^2 exp(b_0 + g(x_i)' b),     b ~ N(0, tau^2 I)
 *
 * where g is six Gaussians on each input, constant beyond its range. nu and tau are chosen from
 * short lists by Laplace's method, at 3 nats each for a free b_0, a finite nu and a positive tau.
 */
#pragma once

#include "base/pool.h"
#include "marlik/basis.h"
#include "predict/odds.h"
#include "predict/smearing.h"

enum {
    CALIBRATION_MAX_INPUTS = 32, /* among more, only those that show an effect, at ln D nats each */
    CALIBRATION_CENTRES = 6,
};

typedef struct {
    int column;
    marlik_scale scale;
    double weights[CALIBRATION_CENTRES];
    double ratio; /* its greatest factor on the scale over its least, among the rows */
} CalibratedInput;

/* What held-out rows show of a model, whether or not its predictions follow them. */
typedef struct {
    double serial_correlation;  /* of consecutive residuals; 0 if chance explains it */
    double spread_ratio;        /* the greatest CalibratedInput.ratio; 0 if the spread is even */
    int spread_input;           /* the column that has it */
    double rmse, baseline_rmse; /* of its mean and of a constant, in the target's own units */
} HeldOutFacts;

/* All that a model's predictions take from its held-out errors. Holds no pointers. All zeros means
 * that the plain predictive stands. */
typedef struct {
    HeldOutFacts held_out;
    Smearing smearing;
    Odds odds;

    bool adopted;           /* the rest, which calibration_fit finds */
    double gain;            /* nats over the plain predictive, after the charges */
    double nu, tau, offset; /* nu may be infinite; the offset is b_0 */
    double typical_scale;   /* the geometric mean of calibration_scale over the rows */
    double tested_leverage; /* as in gaps.h; 0 if it is not known */
    int n_inputs;           /* 0 if tau is 0 */
    CalibratedInput inputs[CALIBRATION_MAX_INPUTS];
} Calibration;

/* Rows whose residual or variance is not finite, or whose variance is 0, are ignored. */
typedef struct {
    int n_rows, n_inputs;
    const double *x; /* column-major */
    int64_t ldx;
    const marlik_scale *scales; /* [n_inputs] */
    const double *residuals, *variances;
    double degrees_of_freedom; /* of the plain predictive's Student's t; may be infinite */
    double redundancy;         /* each row counts as 1 less this, if they are not independent */
    const int *group_input;    /* if any: new groups lie anywhere along it, so it is not used */
} HeldOutRows;

typedef struct CalibrationWork CalibrationWork;

/* For up to n_rows rows of n_inputs inputs. Check the pool afterwards. */
CalibrationWork *calibration_work_new(Pool *pool, int n_rows, int n_inputs);
double calibration_seconds(int n_rows, int n_inputs);

/* The one judge of uneven noise. Of `held_out`, it sets the spread's ratio and input. */
marlik_status calibration_fit(CalibrationWork *work, const HeldOutRows *rows, Calibration *result);

/* Sets held_out.spread_ratio and spread_input, which start as zeros, from the inputs. */
void calibration_find_leader(Calibration *calibration);

/* The factor on a model's spread at the row whose inputs are x[0], x[ldx], ... */
double calibration_scale(const Calibration *calibration, const double *x, int64_t ldx);

/* Of the Student's t of a model that has `degrees_of_freedom` of its own. */
double calibration_degrees(const Calibration *calibration, double degrees_of_freedom);

/* A standard deviation over the scale: sqrt(nu / (nu - 2)), or 1. */
double calibration_tail_factor(const Calibration *calibration);
