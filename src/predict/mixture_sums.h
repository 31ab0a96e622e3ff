/* The sums over a mixture's components, in vector lanes. */
#pragma once

#include "predict/mixture.h"
#include "vector/dispatch.h"

/* The table is in u = z / (STRETCH + z). */
#define STRETCH 4.0

/* A distribution function at one point, with its first two derivatives. */
typedef struct {
    double mass, slope, bend;
} MixtureSums;

/* With `side` -1, of the mixture's mirror image. */
LANES_DECLARE(MixtureSums, mixture_sums,
              (const Student *student, const Component *components, int count, int side,
               double point));

/* The log density at y, less student->log_peak. */
LANES_DECLARE(double, mixture_log_sum,
              (const Student *student, const Component *components, int count, double y));
