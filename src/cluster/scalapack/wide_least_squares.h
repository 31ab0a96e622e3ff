/* The distributed twin of fit/estimator/least_squares.c, with the same rank and the same least
 * norm. */
#pragma once

#include "cluster/scalapack/wide_factor.h"

/* Collective. Every rank gets (w0, w), into an array of zeros. `line` is the factor's ranks as one
 * row, and the pool takes the scratch. */
marlik_status wide_least_squares(Pool *pool, const WideFactor *factor, const Mesh *line,
                                 double *weights);
