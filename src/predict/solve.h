/* Reading a fit backwards. Given a row's target and its other inputs, a solution is a value of one
 * input, inside its fitted range, at which the predicted median equals that target. Its interval is
 * the stretch around it whose 95% predictive interval holds the target.
 *
 * A two-valued target has no median to speak of. Its mean takes that place, which for 0 and 1 is a
 * probability, and the interval is that of the mean. */
#pragma once

#include "predict/fitted_set.h"

typedef struct {
    double value;
    double lower, upper; /* no wider than the fitted range */
    bool is_cut;         /* the interval would go on past that */
} Solution;

typedef struct {
    int count;
    Solution *items;        /* rising */
    double least, greatest; /* of the median over the range; NaN if the row has no prediction */
} RowSolutions;

typedef struct Solver Solver;

/* For an input that is not a category. It starts the models' draws for its own use. NULL if the
 * pool is exhausted. */
Solver *solver_new(Pool *pool, const FittedSet *set, int input);

/* A block of rows, as for predictor_run. The unknown input's column is not read. The solutions are
 * from the pool. */
marlik_status solver_run(Solver *self, Pool *pool, const double *x, const double *t,
                         const double *weights, int n_rows, RowSolutions *found);
