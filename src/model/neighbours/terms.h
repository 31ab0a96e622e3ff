/* Vecchia's approximation (1988). With the rows in a random order,
 *
 *     ln p(t) = sum ln p(t_i | the TERM_NEIGHBOURS nearest of the earlier rows)
 *
 * This is a proper density, whichever earlier rows are taken. Each term whitens one target, and a
 * column of ones beside it, from which w0 is integrated out. */
#pragma once

#include "infer/tuner.h"
#include "model/neighbours/near_process.h"

enum { TERM_NEIGHBOURS = 30, TERM_ROWS = TERM_NEIGHBOURS + 1 };

/* Its own row is the last. One of the first rows of all lacks neighbours, and lists itself for
 * those. */
typedef struct {
    int rows[TERM_ROWS];
} Term;

/* Goes through terms, in an order that keeps neighbours together. */
typedef struct {
    NearProcess *process; /* its tree is planted again and again */
    Span part;            /* of given.n_rows: parts that cover those cover each term once */
    uint32_t stride;      /* takes a random one in so many terms */

    /* Start as zeros. The tree holds the rows with keys below 2^(32 - n_halvings). */
    int n_halvings, position, end;
    uint32_t first_key;
    bool has_begun;
} TermWalk;

/* Finds up to `most` more, and returns how many. */
int terms_walk(TermWalk *walk, int most, Term *terms);

/* In units of the noise at a weight of 1. */
typedef struct {
    double t, one;
    double log_variance; /* of the target given its neighbours, over that of its noise */
} Whitened;

/* For a term with the conditional variance v and the whitened residual z, and for x each entry of
 * theta and then ln lambda: d ln v / dx = p, and dz / dx = -p z / 2 - q. */
typedef struct {
    double w0;
    double *p, *q; /* [dim theta + 1] for each term in turn */
} TermSlopes;

double *terms_work_new(Pool *pool, int n_inputs, int n_theta);

/* `slopes` may be NULL. */
LANES_DECLARE(void, terms_whiten,
              (const NearProcess *process, const Term *terms, int count, double *work,
               Whitened *whitened, const TermSlopes *slopes));

/* Only doubles, which add up over any terms. */
typedef struct {
    double n_rows, weights, log_weights, targets, squares; /* sums of 1, c, ln c, c t and c t^2 */
    double t_t, t_one, one_one, log_det;
} TermSums;

void terms_add(TermSums *sums, const RowView *rows, const Term *terms, const Whitened *whitened,
               int count);

/* Adds all that are left of a walk. */
void terms_sum(TermWalk *walk, double *work, TermSums *sums);

Totals terms_totals(const TermSums *sums, marlik_intercept intercept);

/* The likeliest w0; S and D at that w0; and what integrating it out adds to D. */
double terms_intercept(const TermSums *sums, const NearProcess *process);
TunerValue terms_value(const TermSums *sums, const NearProcess *process);
double terms_intercept_log_det(const TermSums *sums, const NearProcess *process);

/* The rough cost of whitening one term, with its slopes or without. */
double term_seconds(const Covariance *covariance, bool with_slopes);

/* ---- For terms_lanes.c ---- */

/* The factor has two more rows, for t and the ones, and three of padding. */
enum { TERM_FACTOR_SIZE = (TERM_ROWS + 5) * (TERM_ROWS + 6) / 2 };
