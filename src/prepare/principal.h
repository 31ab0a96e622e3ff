/* The principal components of a table of targets, which are centred but not scaled.
 *
 * Noise in the targets leaves its own in the mean and the loadings, and every predicted curve would
 * inherit it. So those of a long curve are smoothed along it, as far as that noise warrants. */
#pragma once

#include "base/pool.h"
#include "predict/components.h"
#include "rows/held.h"

typedef struct {
    Components components; /* all that could be fitted; none if every target is constant */
    int64_t n_rows;
    double *squares; /* [n_targets] weighted sums, about each target's mean */
    double *left;    /* [count][n_targets] the squares that remain after each */
} Principal;

/* `weights` has one for each row, and 0 leaves it out. Arrays come from the pool; the names and
 * `rest` are left NULL. */
bool principal_find(const HeldRows *targets, const double *weights, Pool *pool, Principal *found,
                    Error *error);

/* Sets rest [n_targets] as in Components, for the first `count` components. Returns its sum. */
double principal_rest(const Principal *self, int count, double *rest);

/* Whether two neighbouring targets differ in spread as if their units did. If so, sets pair[0] to
 * the wider and pair[1] to the narrower. */
bool principal_find_mixed_units(const Principal *self, int pair[2]);
