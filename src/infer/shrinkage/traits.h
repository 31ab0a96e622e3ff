/* The prior of `relevance`: weight j has variance v_j / alpha, with ln v_j = sum_i f_ji theta_i
 * less what makes the v_j sum to 1. For a term with degree k_d in input d, the traits f are
 *
 *     decay          total degree - 1                  theta ~ N(-2, 5^2)
 *     degree K       1 if that is its total, K >= 2    N(0, 1.5^2)
 *     interactions   its number of inputs - 1          N(0, 2^2)
 *     input d        1 if k_d > 0                      N(0, 3^2)
 *     decay of d     k_d - 1, if k_d > 0               N(0, 2^2)
 *     degree K of d  1 if k_d = K >= 2                 N(0, 1.5^2)
 *     part p         1 if it is in that part           N(0, 3^2)
 *
 * A trait that is the same for every term is left out, and so is "degree K of d" unless some
 * terms have several inputs. */
#pragma once

#include "basis/anatomy.h"
#include "infer/tuner.h"

typedef struct {
    int theta, times;
} Trait;

typedef struct {
    BasisOutline outline;
    ThetaPrior prior;
    int64_t *start; /* [n_terms + 1] into `traits`, which holds those that are not 0 */
    Trait *traits;
    double *mean, *sd, *rate;
    int *candidates;            /* which of all possible traits each theta is */
    struct TraitSurvey *survey; /* of all possible traits */
} TraitTable;

/* No basis of this outline has more. */
int64_t traits_most_theta(const BasisOutline *outline);

/* Check the pool afterwards. */
TraitTable traits_new(Pool *pool, const BasisOutline *outline);

/* For a basis of the table's outline, or for outline.n_terms listed terms of one. */
void traits_fill(TraitTable *self, const marlik_basis *basis, const int *terms);

/* Writes v [n_terms] and, unless NULL, centre [dim theta] = sum_j v_j f_j, with which
 * d ln v_j / d theta = f_j - centre. */
void traits_variances(const TraitTable *self, const double *theta, double *v, double *centre);

/* Such as "decay", "degree 3", "input age" or "decay of age". Returns its length, like snprintf. */
size_t traits_theta_name(const TraitTable *self, int theta, const char *const *input_names,
                         char *name, size_t size);
