/* Ridge regression by QR of [A b; sqrt(lambda) I 0], which is accurate whatever the sizes of the
 * columns. */
#pragma once

#include "linalg/problem.h"

/* For 0 < lambda < infinity. z (order cols + 1) becomes the triangular factor, and w [cols] the
 * penalised weights. `scratch` holds cols x (cols + 1) values. */
marlik_status ridge_by_qr(const Problem *problem, double lambda, double *z, int ld, double *w,
                          double *scratch, FactorWork *work);
