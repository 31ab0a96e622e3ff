/* Finds a season: a clear peak in the periodogram of what a smooth trend leaves. */
#pragma once

#include "model/dual/process.h"
#include "vector/dispatch.h"

typedef struct {
    int n_padded;
    double range;      /* of the input */
    double max_cycles; /* in that range, that the rows can show */
    double *times;     /* 0 to 1 over that range */
    double *residuals; /* times their weights */
    double *trend, *gram, *coefficients, *powers;
} SeasonWork;

/* Takes from the pool; check it afterwards. */
SeasonWork season_work_new(Pool *pool, int max_rows, int n_inputs);

/* The period in u of the given input, or 0 if there is no clear one. A season must come round at
 * least three times. */
marlik_status season_find(SeasonWork *work, const ProcessRows *rows, InputKinds kinds, int input,
                          double *period);

double season_seconds(int n_rows);

/* |sum of values[i] exp(2 pi i cycles times[i])|^2, for n a multiple of MAX_LANES. */
LANES_DECLARE(double, season_power,
              (const double *times, const double *values, int n, double cycles));
