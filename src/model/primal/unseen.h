/* What a model with a basis says of a level that training never saw. Its effect is a new draw from
 * the prior of its category, so it leaves the mean at the average over the levels, and adds
 * variance. A level has the same effect in every row and block. */
#pragma once

#include "model/fitted.h"

typedef struct {
    const Fitted *fitted;
    double *variances; /* [M] the weights' prior variances; NULL if no level can have an effect */
    double *values;    /* [2 x M] room for basis_unseen_values at two rows */
    DrawRequest draws; /* whose `numbers` must last */
} Unseen;

marlik_status unseen_prepare(Unseen *self, Fitted *fitted, const BasisPosterior *posterior);

/* Adds to the leverages, and to any draws. */
void unseen_add(const Unseen *self, InputBlock rows, Predicted out);
void unseen_add_covariance(const Unseen *self, InputBlock rows, double *covariance);

/* What a sparse model with these weights adds at the row x[0], x[ldx], ... `values` has room for M.
 */
double unseen_sparse_variance(marlik_basis *basis, const double *weights, const double *x,
                              int64_t ldx, double *values);
