/* One model's fit with the intercept dealt with: minimise |b - A w|^2 + rest + a penalty on w.
 * A and b are a view into a Factor, which must outlive it. */
#pragma once

#include "linalg/factor.h"

/* What the evidence needs beside A and b. */
typedef struct {
    double n;        /* N, less 1 under a flat intercept */
    double offset;   /* (1/2) sum ln c, less (1/2) ln sum c under a flat intercept */
    double max_beta; /* the precision of rounding noise */
    double centring; /* what centring took off |A|^2, which still counts towards its rounding */
} Totals;

/* Keeps the noise's variance above that of the rounding in t, unless that is 0. */
static inline void totals_limit_beta(Totals *totals, double least_noise) {
    if (least_noise > 0 && 1 / least_noise < totals->max_beta)
        totals->max_beta = 1 / least_noise;
}

static inline bool is_noise_floor(double beta, double max_beta) {
    return beta >= (1 - 1e-6) * max_beta;
}

typedef struct {
    const Factor *factor;
    marlik_intercept intercept;
    int n_basis;     /* M */
    int first;       /* the first penalised weight in (w0, w): 0 under `shared`, else 1 */
    int rows, cols;  /* of A; cols is the number of penalised weights, and either may be 0 */
    const double *a; /* upper trapezoidal, or upper Hessenberg under `none` */
    int lda;
    const double *b; /* [rows] */
    double rest;     /* the squared error that no w can remove */
    Totals totals;
} Problem;

/* The model made of the factor's first n_basis functions. */
Problem problem_of(const Factor *factor, int n_basis, marlik_intercept intercept);

/* Given the penalised weights at weights + first, sets w0 as the intercept requires. */
void problem_set_intercept(const Problem *problem, double *weights /* [n_basis + 1] */);

/* The same problem as one upper triangle [A b; 0 sqrt(rest)] of order cols + 1. */
void problem_triangle(const Problem *problem, double *z, int ld);

/* From N, sum c, sum ln c and sum c t^2. */
Totals totals_of(marlik_intercept intercept, int64_t n_rows, double sum_weights,
                 double sum_log_weights, double sum_squares);
