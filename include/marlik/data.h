/* All that a fit needs of any number of rows, in O(M^2) memory. */
#ifndef MARLIK_DATA_H
#define MARLIK_DATA_H

#include "marlik/types.h"

/* The caller's rows. Every value is finite, but a row of weight 0 is absent and is not read. */
typedef struct {
    int64_t count;
    const double *phi; /* [count x M], without the constant */
    int64_t ld;        /* of phi, or 0 for count */
    const double *t;
    const double *weights; /* a row's noise precision is beta times its weight; NULL for all 1 */
} marlik_rows;

typedef struct marlik_data marlik_data;

/* For M = n_basis functions, which may be 0. */
MARLIK_API marlik_status marlik_data_create(int n_basis, marlik_data **data);
MARLIK_API void marlik_data_free(marlik_data *data);

/* If any row is refused, none is added. */
MARLIK_API marlik_status marlik_data_add_rows(marlik_data *data, const marlik_rows *rows);

/* The weighted mean of (t - y)^2 at these weights (w0, w). At the least-squares weights it is
 * 1 / beta_ML [3.21]. */
MARLIK_API marlik_status marlik_data_mse(const marlik_data *data, const double *weights,
                                         double *mse);

#endif
