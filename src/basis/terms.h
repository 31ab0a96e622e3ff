/* Which atoms each basis function is the product of. */
#pragma once

#include "basis/family.h"

/* In a polynomial, a category of at most this many levels also multiplies the other terms, and each
 * other such category. */
enum { FEW_LEVELS = 4 };

/* The atoms of a basis are numbered by part, then by input: the numbers, then the categories. */
typedef struct {
    int count;
    int64_t *start; /* [count + 1] into `atoms` */
    int *atoms;
    bool *tensor; /* [count] whether it is a product of local functions */
} Terms;

/* One part of a sum, with the columns of the data. */
typedef struct {
    const marlik_part *parts;
    int index;
    const marlik_scale *scales; /* NULL if no column is a category */
    int n_columns;
} PartPlace;

typedef struct {
    int n_used;       /* inputs that it uses: the first of those that it is given */
    int n_inputs;     /* those of them that are numbers */
    int64_t n_atoms;  /* for each number */
    int64_t n_levels; /* of all its categories: one atom each */
    int64_t n_terms;  /* saturates at INT64_MAX */
    int most_atoms;   /* in one term */
} PartShape;

static inline int part_column(const marlik_part *part, int input) {
    return part->n_inputs > 0 ? part->inputs[input] : input;
}

/* 0 for a number. */
static inline int part_levels(PartPlace place, int input) {
    return place.scales ? place.scales[part_column(&place.parts[place.index], input)].n_levels : 0;
}

/* Linear may ask for more inputs than it is given, which is an error. */
int part_inputs_used(const marlik_part *part, int n_columns);

/* For a part that has at least its family's least size, and the inputs that it uses. */
PartShape part_shape(PartPlace place);

/* Of one number's atom, counted from 0. */
int atom_degree(const Family *family, int64_t atom);

/* Appends the part's terms, given the number of its first atom. */
void terms_append(Terms *terms, PartPlace place, PartShape shape, int first_atom);

/* Column j of phi becomes term chosen[j], or term j if `chosen` is NULL. `atoms` has n_rows rounded
 * up to MAX_LANES as its leading dimension. */
LANES_DECLARE(void, terms_multiply,
              (const Terms *terms, const int *chosen, int n_chosen, const double *atoms, int n_rows,
               double *phi, int64_t ldphi));
