/* Least mean squares [3.23] from w = 0, for several weightings ("sets") of the same rows at once.
 * The caller supplies the rows as often as it is asked:
 *
 *     while (lms_next_sweep(lms))
 *         for each block of rows, in order
 *             lms_load(lms, ...);
 *             for each set
 *                 lms_apply(lms, set, ...);
 */
#pragma once

#include "infer/fit.h"
#include "vector/dispatch.h"

typedef struct Lms Lms;

/* Runs the LMS estimators of the list, which must outlive it. NULL if the pool is exhausted. */
Lms *lms_new(Pool *pool, int n_basis, marlik_intercept intercept,
             const marlik_estimator *estimators, int n_estimators, int64_t n_sets, int max_rows);

/* False when all is done. The next call then starts afresh, for other rows. */
bool lms_next_sweep(Lms *lms);

/* Takes a block of up to max_rows rows, not scaled by their weights. */
void lms_load(Lms *lms, int n_rows, const double *phi, int64_t ldphi, const double *t);
void lms_apply(Lms *lms, int64_t set, const double *row_weights);

/* Copies the estimates of `set` to `fit_set` of the fit. */
void lms_results(const Lms *lms, int64_t set, Fit *fit, int64_t fit_set);

/* Rows of (1, phi), or (0, phi) if there is no intercept, padded with 0 to whole vectors. */
typedef struct {
    int n_rows, width;
    double *rows; /* [n_rows][width] */
    double *t;
} LmsBlock;

/* Updates w row by row, and returns sum c (t - y)^2 with each y as it was before its update. */
LANES_DECLARE(double, lms_pass,
              (const LmsBlock *block, const double *row_weights, double rate, double *w));
