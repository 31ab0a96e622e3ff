/* One term of a covariance. To add a kind of term, write its file in this folder, and give it a row
 * in the table of pairs_lanes.c. A form that combines these terms is a row in covariance.c. */
#pragma once

#include <math.h>

#include "covariance/parameters.h"
#include "vector/dispatch.h"
#include "vector/random.h"

typedef struct PairTile PairTile; /* see tile_lanes.h */

/* The state of one random wave of waves.h while it is drawn. */
typedef struct {
    const Covariance *covariance;
    const CovarianceTerm *term;
    Random random;
    double power; /* the wave's variance, which includes its importance weight */
} WaveMaker;

typedef struct {
    /* The name and prior of ln w, which every term but the first has. */
    const char *weight_name;
    double weight_mean, weight_sd;
    /* How many other parameters it has. A pair is of two inputs that are not categories. */
    int theta_fixed, theta_per_input, theta_per_pair;
    /* Appends those to theta. NULL if it has none. */
    void (*add_parameters)(Covariance *covariance, const CovarianceTerm *term);
    /* Fills tile->k, with the weight, and any tile->slopes of those parameters. */
    void (*evaluate)(const PairTile *tile, const CovarianceTerm *term);
    /* Draws a wave's frequencies from the term's spectral density. They are zeros on entry. */
    void (*draw_wave)(WaveMaker *maker, double *frequencies);
} TermType;

/* By CovarianceTerm.kind, in each vector build. Only `evaluate` gains from vectors, so term_type
 * gives the rest from the portable build. */
typedef const TermType *const *TermTable;
LANES_DECLARE(TermTable, term_types, (void));

static inline const TermType *term_type(int kind) {
    return term_types_portable()[kind];
}

/* For add_parameters. */
void covariance_add_parameter(Covariance *covariance, CovarianceParameter parameter);
void covariance_add_for_each_input(Covariance *covariance, CovarianceParameter parameter);

static inline CovarianceParameter length_parameter(const char *name, int input, double mean,
                                                   double sd) {
    return (CovarianceParameter){PARAMETER_LENGTH, name, input, mean, sd, -1};
}

/* The prior mean of ln l in a distance over all inputs, which grows as the root of their number. */
static inline double radial_ln_length(const Covariance *covariance) {
    return log(sqrt(covariance->n_inputs) / 2);
}

/* Of a finite smoothness. */
static inline double matern_nu(Smoothness smoothness) {
    return smoothness == SMOOTHNESS_1_2 ? 0.5 : smoothness == SMOOTHNESS_3_2 ? 1.5 : 2.5;
}

/* For draw_wave. Short waves are rare, yet only they tell close rows apart, so they are importance
 * sampled: with probability `wide` a draw comes from a wider distribution, and maker->power makes
 * up for that. */

/* The `wide` of a draw that is made once for each input. */
static inline double wave_wide_per_input(const WaveMaker *maker) {
    return 1.5 / (maker->covariance->n_inputs + 1);
}

double wave_normal(WaveMaker *maker, double wide);

/* True with this probability. The wider distribution is always true. */
bool wave_bernoulli(WaveMaker *maker, double probability, double wide);

/* A Matern correlation is a mixture of Gaussian ones. This draws the scale of their frequencies. */
double wave_scale(WaveMaker *maker, double wide);

/* The frequency in one input, under a Gaussian correlation of length 1. */
double wave_unit_frequency(WaveMaker *maker, int input);

/* Draws that for every input, and returns one wave_scale for them all. */
double wave_isotropic(WaveMaker *maker, double *frequencies);
