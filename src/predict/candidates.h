/* The runs among which next.h chooses. */
#pragma once

#include "predict/prediction.h"

/* The sign of the last two makes a lower value the better. */
typedef enum { AIM_LEARN = 0, AIM_MINIMISE = 1, AIM_MAXIMISE = -1 } Aim;

typedef struct {
    int count, n_inputs;
    double *cells;            /* by row: the inputs, and then a weight as for predictor_run */
    const marlik_scale *axes; /* [n_inputs] as from fitted_set_axis */
} Candidates;

/* With no rows. Check the pool afterwards. */
Candidates candidates_new(Pool *pool, const FittedSet *set);

static inline double *candidate_row(const Candidates *self, int64_t row) {
    return self->cells + row * (self->n_inputs + 1);
}

/* The most that two differ in any input, as a share of its range. Two levels differ by 1. */
double candidates_distance(const Candidates *self, int one, int other);

/* Copies one to a row of a block. */
void candidate_place(const Candidates *self, int row, double *x, double *weight);

/* Predicts a span of them, of any length. */
marlik_status candidates_predict(const Candidates *self, Span rows, Predictor *predictor,
                                 Prediction *predictions);

/* About 1,000 points that fill the fitted ranges evenly. For an optimum, as many again lie near the
 * three best places. An input whose entry of `fixed` is not NaN has that value in all. */
marlik_status candidates_generate(Pool *pool, const FittedSet *set, Aim aim, const double *fixed,
                                  uint64_t seed, Candidates *self);
