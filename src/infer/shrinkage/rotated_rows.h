/* The weighted rows sqrt(c) [1 Phi t] after a rotation that leaves the constant in the first row
 * alone. A Factor is such a rotation. With more functions than rows, the dual form needs no
 * triangle, so one Householder reflection is enough. */
#pragma once

#include "infer/dual_form.h"
#include "linalg/row_span.h"

typedef struct {
    int height, n_basis, ld;
    const double *columns; /* [height x (1 + n_basis)] */
    const double *target;  /* [height] */
    double rest;           /* the squared error that lies beyond these rows */
    int64_t n_rows;        /* N */
    double sum_log_weights;
    const Factor *factor; /* that this is a view of, or NULL */
} RotatedRows;

/* Of the factor's first n_basis functions. */
RotatedRows rotated_from_factor(const Factor *factor, int n_basis);

/* Leaves out rows of weight 0. `values` has room for rows->count x (n_basis + 2). */
RotatedRows rotated_from_rows(const double *phi, int64_t ld, int n_basis, const RowTargets *rows,
                              double *values);

/* A Problem whose A may be full, and has all of its zeros stored. Its `factor` may be NULL. */
Problem rotated_problem(const RotatedRows *self, marlik_intercept intercept);

/* Scratch for making factors of up to `order` columns. */
typedef struct {
    double *block;
    FactorWork work;
} FactorMaker;

FactorMaker factor_maker_new(Pool *pool, int order);

/* Each sets the order of `factor`, whose memory must suffice. The first factors the listed
 * functions (NULL: the first n_terms), each times its entry in scales [n_basis] (NULL: 1). */
marlik_status factor_of_terms(FactorMaker *maker, const RotatedRows *rows, const int *terms,
                              int n_terms, const double *scales, Factor *factor);
marlik_status factor_of_rows(FactorMaker *maker, const double *phi, int64_t ld, int n_basis,
                             const RowTargets *rows, Factor *factor);

/* Makes `span` that of the rows, and from the pool the factor of their features. */
marlik_status factor_in_span(Pool *pool, const RotatedRows *rows, RowSpan *span, Factor *factor);
