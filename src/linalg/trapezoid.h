/* [A b] as an upper trapezoid that plane rotations keep in shape. It is stored by rows, as
 * rotations run along them. */
#pragma once

#include "linalg/problem.h"

typedef struct {
    int rows, cols; /* of A, with rows <= cols; b is column `cols` */
    int ld;
    double *values;
} Trapezoid;

static inline double *trapezoid_row(const Trapezoid *trapezoid, int row) {
    return trapezoid->values + (int64_t)row * trapezoid->ld;
}

/* `values` has room for (cols + 1)^2. */
Trapezoid trapezoid_of(const Problem *problem, double *values);

/* Rotates two rows of `length` entries so that lower[0] becomes 0. */
void rotate_rows(double *upper, double *lower, int length);

/* Moves a column of A, shifting those between its two places. */
void trapezoid_move(Trapezoid *trapezoid, int from, int to);

/* x = R^-1 x, or R^-T x, with R the leading triangle of this order. */
void trapezoid_solve(const Trapezoid *trapezoid, int order, bool transposed, double *x);
