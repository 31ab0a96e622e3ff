/* What reduction.h does, for rows with more functions than rows, under one set of row weights after
 * another. Phi Phi' is made once, and each set's is a part of it, so a set costs N^3 whatever M is.
 * That squares the condition number, so a set may be declined. A linear job of 300 x 1,900, with 40
 * replicates, gains 3 times. */
#pragma once

#include "linalg/spectrum.h"

typedef struct RowGram RowGram;

/* NULL if the pool is exhausted. */
RowGram *row_gram_new(Pool *pool, int n_rows, int n_basis);

/* Where the caller puts the unweighted rows [1 Phi t], with n_rows as their leading dimension. */
double *row_gram_rows(RowGram *self);
void row_gram_start(RowGram *self, marlik_intercept intercept);

/* A weight of 0 leaves its row out. If the set is `trusted`, its spectrum is as accurate as that of
 * QR, and lives in the workspace until the next call. */
marlik_status row_gram_reduce(RowGram *self, const double *row_weights, Spectrum *spectrum,
                              bool *trusted);

/* (w0, w) of the last set, for 0 < lambda <= infinity. */
marlik_status row_gram_weights(RowGram *self, double lambda, double *weights);
