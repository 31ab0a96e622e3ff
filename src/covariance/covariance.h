/* The covariance function of a Gaussian process, in units of 1/alpha. With Delta_d the difference
 * in input d, which is 1 between levels of a category, and k a Matern or Gaussian correlation:
 *
 *   radial      k(r), with r^2 = sum (Delta_d / l_d)^2
 *   product     prod (1 - p_d + p_d k(Delta_d / l_d))
 *   two_scale   radial + w radial', the second with its own lengths and smoothness 3/2
 *   rough       the same with smoothness 1/2, exp(-r), so that the function has no derivative
 *   oblique     k(|R y|), with y_d = Delta_d / l_d; R is symmetric, with ones on its diagonal and a
 *               slant for each pair of numbers, so that k can fall fastest in any direction
 *   isotropic   radial with one l for all inputs, which may then be any number
 *
 * In the other forms each category adds a random intercept, w [Delta_d = 0]. A season of period P
 * adds w exp(-2 sin^2(pi Delta / P) / l_1^2 - Delta^2 / 2 l_2^2). theta holds each ln l, logit p,
 * ln w and slant / SLANT_UNIT. */
#pragma once

#include "covariance/parameters.h"

/* dim theta, even if that is past MAX_COVARIANCE_THETA. */
int64_t covariance_theta_count(const CovarianceSpec *spec);

/* Starts at the prior mean. MARLIK_TOO_LARGE past MAX_COVARIANCE_THETA. */
marlik_status covariance_init(Covariance *covariance, const CovarianceSpec *spec);
void covariance_set(Covariance *covariance, const double *theta);

/* Sets each parameter to the one of `whole` that has its name and columns, if there is one. */
void covariance_inherit(Covariance *covariance, const Covariance *whole);

/* Such as "ln_length(age)". Returns what snprintf does. */
int covariance_theta_name(const Covariance *covariance, int index, const char *const *input_names,
                          char *name, size_t size);

static inline bool covariance_is_isotropic(const Covariance *covariance) {
    return covariance->terms[0].kind == TERM_ISOTROPIC;
}

/* Sets points->squares, in `room` (n x n), if that saves work at every theta. */
void covariance_measure(const Covariance *covariance, Points *points, double *room);

/* k(x, x), which is the same at every x. */
double covariance_at_zero(const Covariance *covariance);

/* Bits that change how the terms count in a distance. */
enum {
    EMPHASIS_COARSE = 1, /* leaves out the fine term, which may be little more than noise */
    EMPHASIS_LEVELS = 2, /* puts a level's own rows first, as only they tell its intercept */
    ALL_EMPHASES = 3,
};

/* Those that have an effect on this covariance. */
int covariance_emphases(const Covariance *covariance);

/* stretch[d] times Delta_d is how far input d moves two rows apart, as k falls with it. The largest
 * is 1. */
void covariance_stretch(const Covariance *covariance, int emphasis, double *stretch);

/* k(a_i, b_j) into out (a->n x b->n). A NaN in a number gives NaN. */
void covariance_between(const Covariance *covariance, const Points *a, const Points *b, double *out,
                        int64_t ld);

/* The lower triangle of K = k(points, points). */
void covariance_among(const Covariance *covariance, const Points *points, double *out, int64_t ld);

/* With K_i = dK / d theta_i and the lower triangle of a symmetric P: traces[i] = tr(P K_i), and
 * column i of products (n x n_theta) = K_i a. `work` holds covariance_work_size values. */
void covariance_contract(const Covariance *covariance, const Points *points, const double *p,
                         int64_t ld, const double *a, double *traces, double *products,
                         double *work);
int64_t covariance_work_size(int max_rows, int n_theta);

/* The rough cost of one k(x, x'). */
double covariance_seconds(const Covariance *covariance);
