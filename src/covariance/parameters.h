/* What defines a covariance of covariance.h: its form, its terms and their parameters. */
#pragma once

#include "covariance/points.h"

enum { MAX_COVARIANCE_THETA = 256, SEASON_THETA = 3 };
#define SLANT_UNIT 0.25 /* so that a unit of theta changes k about as much as it does for ln l */

typedef enum {
    FORM_RADIAL,
    FORM_PRODUCT,
    FORM_TWO_SCALE,
    FORM_OBLIQUE,
    FORM_ISOTROPIC,
    FORM_ROUGH
} CovarianceForm;

/* Only a fine term has the last. */
typedef enum { SMOOTHNESS_3_2, SMOOTHNESS_5_2, SMOOTHNESS_INFINITE, SMOOTHNESS_1_2 } Smoothness;

typedef struct {
    CovarianceForm form;
    Smoothness smoothness;
    int n_inputs;
    InputKinds kinds;
    int season_input;
    double period; /* in the scaled units of points.h, or 0 for no season */
} CovarianceSpec;

/* One term of the sum. */
typedef struct {
    enum {
        TERM_RADIAL,
        TERM_OBLIQUE,
        TERM_PRODUCT,
        TERM_INTERCEPT,
        TERM_SEASON,
        TERM_ISOTROPIC
    } kind;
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

/* It may be copied, but borrows what its spec's `kinds` points to. */
typedef struct {
    int n_inputs, n_terms, n_theta;
    double period;
    InputKinds kinds;
    CovarianceTerm terms[MAX_COVARIANCE_THETA];
    CovarianceParameter parameters[MAX_COVARIANCE_THETA];
    double theta[MAX_COVARIANCE_THETA];
    double values[MAX_COVARIANCE_THETA]; /* 1 / l, p, w or the slant */
} Covariance;

static inline double covariance_weight(const Covariance *covariance, const CovarianceTerm *term) {
    return term->weight < 0 ? 1 : covariance->values[term->weight];
}

/* Whether theta has this index, and it is a slant. An oblique term's slants follow its lengths. */
static inline bool covariance_has_slant(const Covariance *covariance, int index) {
    return index < covariance->n_theta && covariance->parameters[index].kind == PARAMETER_SLANT;
}
