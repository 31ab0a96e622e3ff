/* Singular values of a distributed matrix whose columns differ widely in size, which ScaLAPACK has
 * no routine for. Rotations of rows never mix one column with another, so each column stays
 * accurate relative to its own norm. */
#pragma once

#include "cluster/scalapack/matrix.h"

enum { JACOBI_PAIR = GROUP_BLOCK }; /* rows that are rotated together, in two halves */

/* Collective. The matrix is [A b] on a grid of one row, and has a multiple of JACOBI_PAIR rows, of
 * which A is zero from n_rows on. Rotates it to [S V', U'b], and gives every rank S [n_rows]. */
marlik_status jacobi_orthogonalise(Pool *pool, Matrix *matrix, int n_rows, double *singular);
