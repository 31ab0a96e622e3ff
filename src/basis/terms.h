/* Which atoms each basis function is the product of. */
#pragma once

#include "basis/family.h"

/* The atoms of a basis are numbered by part, then by input. */
typedef struct {
    int count;
    int64_t *start; /* [count + 1] into `atoms` */
    int *atoms;
    bool *tensor; /* [count] whether it is a product of local functions */
} Terms;

typedef struct {
    int n_inputs;    /* that it uses: the first of those that it is given */
    int64_t n_atoms; /* for each of them */
    int64_t n_terms; /* saturates at INT64_MAX */
    int most_atoms;  /* in one term */
} PartShape;

/* For a part that is given n_inputs inputs and has at least its family's least size. */
PartShape part_shape(const marlik_part *part, const Family *family, int n_inputs);

/* Of one input's atom, counted from 0. */
int atom_degree(const Family *family, int64_t atom);

/* Appends the part's terms, given the number of its first atom. */
void terms_append(Terms *terms, const marlik_part *part, const Family *family, PartShape shape,
                  int first_atom);

/* Column j of phi becomes term chosen[j], or term j if `chosen` is NULL. `atoms` has n_rows rounded
 * up to MAX_LANES as its leading dimension. */
LANES_DECLARE(void, terms_multiply,
              (const Terms *terms, const int *chosen, int n_chosen, const double *atoms, int n_rows,
               double *phi, int64_t ldphi));
