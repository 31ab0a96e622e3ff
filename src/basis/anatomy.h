/* What the terms of a basis are made of, for priors that treat them differently. A harmonic counts
 * as a degree; a local function, such as a Gaussian, has degree 1. */
#pragma once

#include "marlik/basis.h"

/* A term of k atoms implies at least 2^k - 1 terms, and their number is an int. */
enum { MAX_TERM_ATOMS = 32 };

typedef struct {
    int part;
    int n_inputs;               /* at least 1 */
    int inputs[MAX_TERM_ATOMS]; /* column numbers */
    int degrees[MAX_TERM_ATOMS];
} TermAnatomy;

void basis_term_anatomy(const marlik_basis *basis, int term, TermAnatomy *anatomy);

/* Bounds on the anatomy of every term. */
typedef struct {
    int64_t n_terms; /* saturates at INT64_MAX */
    int n_parts;
    int n_columns;     /* of the data */
    int n_used;        /* no fewer than the columns that some term uses */
    int most_inputs;   /* in one term */
    int most_degree;   /* in one input */
    int most_together; /* the total degree */
} BasisOutline;

/* At once and without allocating, for parts that have at least their families' least sizes. */
BasisOutline basis_outline(const marlik_part *parts, int n_parts, int n_inputs);
BasisOutline basis_outline_of(const marlik_basis *basis);
