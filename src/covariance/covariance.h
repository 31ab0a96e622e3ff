/* The covariance function of a Gaussian process, in units of 1/alpha. With Delta_d the difference
 * in input d, which is 1 between levels of a category, and k a Matern or Gaussian correlation:
 *
 *   radial      k(r), with r^2 = sum (Delta_d / l_d)^2
 *   product     prod (1 - p_d + p_d k(Delta_d / l_d))
 *   two_scale   radial + w radial', the second with its own lengths and smoothness 3/2
 *   oblique     k(|R y|), with y_d = Delta_d / l_d; R is symmetric, with ones on its diagonal and a
 *               slant for each pair of numbers, so that k can fall fastest in any direction
 *
 * Each category adds a random intercept, w [Delta_d = 0], and a season of period P adds
 * w exp(-2 sin^2(pi Delta / P) / l_1^2 - Delta^2 / 2 l_2^2). theta holds each ln l, logit p,
 * ln w and slant / SLANT_UNIT. */
#pragma once

#include "covariance/points.h"

enum { MAX_COVARIANCE_THETA = 256, SEASON_THETA = 3 };
#define SLANT_UNIT 0.25 /* so that a unit of theta changes k about as much as it does for ln l */

typedef enum { FORM_RADIAL, FORM_PRODUCT, FORM_TWO_SCALE, FORM_OBLIQUE } CovarianceForm;
typedef enum { SMOOTHNESS_3_2, SMOOTHNESS_5_2, SMOOTHNESS_INFINITE } Smoothness;

typedef struct {
    CovarianceForm form;
    Smoothness smoothness;
    int n_inputs;
    const bool *is_category; /* [n_inputs], or NULL if none is */
    int season_input;
    double period; /* in the scaled units of points.h, or 0 for no season */
} CovarianceSpec;

/* One term of the sum. */
typedef struct {
    enum { TERM_RADIAL, TERM_OBLIQUE, TERM_PRODUCT, TERM_INTERCEPT, TERM_SEASON } kind;
    Smoothness smoothness;
    int input;  /* of an intercept or a season; otherwise -1 */
    int weight; /* where w is in theta; -1 for the first term, whose weight is 1 */
    int first;  /* where the rest starts: each l_d, then each p_d or slant; or l_1 and l_2 */
} CovarianceTerm;

typedef struct {
    enum { PARAMETER_LENGTH, PARAMETER_SHARE, PARAMETER_WEIGHT, PARAMETER_SLANT } kind;
    const char *name;
    int input; /* or -1 */
    double prior_mean, prior_sd;
    int other; /* the second input of a slant */
} CovarianceParameter;

/* A plain value, which may be copied. */
typedef struct {
    int n_inputs, n_terms, n_theta;
    double period;
    bool is_category[MAX_COVARIANCE_THETA];
    CovarianceTerm terms[MAX_COVARIANCE_THETA];
    CovarianceParameter parameters[MAX_COVARIANCE_THETA];
    double theta[MAX_COVARIANCE_THETA];
    double values[MAX_COVARIANCE_THETA]; /* 1 / l, p, w or the slant */
} Covariance;

/* dim theta, even if that is past MAX_COVARIANCE_THETA. */
int64_t covariance_theta_count(const CovarianceSpec *spec);

/* Starts at the prior mean. MARLIK_TOO_LARGE past MAX_COVARIANCE_THETA. */
marlik_status covariance_init(Covariance *covariance, const CovarianceSpec *spec);
void covariance_set(Covariance *covariance, const double *theta);

/* Such as "ln_length(age)". Returns what snprintf does. */
int covariance_theta_name(const Covariance *covariance, int index, const char *const *input_names,
                          char *name, size_t size);

static inline double covariance_weight(const Covariance *covariance, const CovarianceTerm *term) {
    return term->weight < 0 ? 1 : covariance->values[term->weight];
}

/* Whether theta has this index, and it is a slant. An oblique term's slants follow its lengths. */
static inline bool covariance_has_slant(const Covariance *covariance, int index) {
    return index < covariance->n_theta && covariance->parameters[index].kind == PARAMETER_SLANT;
}

/* k(x, x), which is the same at every x. */
double covariance_at_zero(const Covariance *covariance);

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
