/* Least squares on a subset of a Problem's columns, which grows at O(N M) a column and then shrinks
 * at O(k^2). A may be full. */
#pragma once

#include "linalg/problem.h"

typedef struct {
    Problem problem;
    int size, capacity;
    int *columns;      /* [size] */
    double *weights;   /* [size] */
    double *variances; /* [size] the diagonal of (A'A)^-1 over the subset */
    double error;      /* the sum of squared residuals */
    double log_det;    /* of A'A over the subset */
    /* For every column, until the first removal: its squared norm outside the subset's span, and
     * its product with the residual. A norm of 0 means that it cannot be added. */
    double *free_norms, *products;
    double *least_norms, *overlaps; /* [cols] */
    double *q, *residual;           /* an orthonormal basis of the span, and what it leaves of b */
    double *root, *reduced;         /* U with U U' = (A'A)^-1, and y with weights = U y */
    double *work;
} Subset;

/* Check the pool afterwards. */
Subset subset_new(Pool *pool, int max_rows, int max_cols, int capacity);

/* Empties it. */
void subset_start(Subset *self, const Problem *problem);

/* Only before any removal. False, with the column barred, if it lies in the span. */
bool subset_add(Subset *self, int column);

/* The last column takes its position. */
void subset_remove(Subset *self, int position);
