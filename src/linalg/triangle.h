/* The Gram matrix U'U of an upper triangular U, and cheap estimates of its extreme eigenvalues,
 * which decide whether a route through it can be trusted. `work` holds `order` values. */
#pragma once

#include <float.h>
#include <math.h>

/* The error in the log evidence, in nats, that is allowed to a route that relies on a penalty to
 * hide its rounding. Only a process on centres (inducing points) takes such routes. */
#define PENALISED_TOLERANCE 1e-3

/* The relative error of an entry that was summed in so many steps. */
static inline double gram_entry_error(double n_blocks) {
    return DBL_EPSILON * (1 + sqrt(n_blocks) / 2);
}

/* The largest condition number at which a Gram matrix of n rows keeps the evidence well within its
 * promised accuracy. The error in ln p is at most about n x condition number x gram_entry_error. */
static inline double gram_condition_limit(double n, double n_blocks) {
    return fmin(1e6, fmax(1e-6 / n, 2e-11) / gram_entry_error(n_blocks));
}

/* 0 or NaN if U is singular, or too large to tell. */
double smallest_eigenvalue(const double *u, int order, int ld, double *work);
double largest_eigenvalue(const double *u, int order, int ld, double *work);

/* A fixed vector with no structure, to start an iteration from. */
static inline double probe_entry(int i) {
    return (double)(((unsigned)i + 1) * ((unsigned)i + 7) * 2654435761U >> 8) * 0x1p-23 - 1;
}

/* Reverses the order of both rows and columns. */
void reverse_matrix(double *matrix, int order);

/* U becomes U'U with its rows and columns reversed, in the lower triangle. The upper one is left as
 * rubbish. */
void gram_of_triangle(double *u, int order);
