/* What the terms of a basis are made of, for priors that treat them differently. A harmonic counts
 * as a degree; a local function, such as a Gaussian, has degree 1. */
#pragma once

#include "base/lists.h"
#include "marlik/basis.h"

/* A term of k atoms implies at least 2^k - 1 terms, and their number is an int. */
enum { MAX_TERM_ATOMS = 32 };

typedef struct {
    int part;                   /* of the sum, where each custom term counts as one */
    int n_inputs;               /* at least 1 */
    int inputs[MAX_TERM_ATOMS]; /* column numbers */
    int degrees[MAX_TERM_ATOMS];
    int atoms[MAX_TERM_ATOMS];  /* which of its input's functions, from 0 */
    int levels[MAX_TERM_ATOMS]; /* the level of each indicator atom; -1 for a number */
} TermAnatomy;

void basis_term_anatomy(const marlik_basis *basis, int term, TermAnatomy *anatomy);

/* As marlik_basis_term_name, with "site=south" for "site=1". `levels` is by column, or NULL. */
size_t basis_term_name(const marlik_basis *basis, int term, const char *const *input_names,
                       const Names *levels, char *name, size_t size);

/* The effect of a level that training never saw is a new draw from the prior, with mean 0. At the
 * row x, whose stride is ldx, its variance is the sum over the terms of prior variance * value^2 *
 * factor. In the values, each of that category's L indicators is -1/L. */
void basis_unseen_values(marlik_basis *basis, const double *x, int64_t ldx, double *values);
double basis_unseen_factor(const marlik_basis *basis, int term, const double *x, int64_t ldx);

/* The name of the first custom term that is not finite at such a row, or NULL. */
const char *basis_undefined_term(marlik_basis *basis, const double *x, int64_t ldx);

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

/* The checks of marlik_basis_create. */
marlik_status basis_check(const marlik_part *parts, int n_parts, const marlik_scale *scales,
                          int n_inputs);

/* Needs no allocation, and does not list the terms. The parts must pass basis_check. `scales` may
 * be NULL if no input is a category. */
BasisOutline basis_outline(const marlik_part *parts, int n_parts, const marlik_scale *scales,
                           int n_inputs);
BasisOutline basis_outline_of(const marlik_basis *basis);
