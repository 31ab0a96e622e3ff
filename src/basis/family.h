/* A family defines a few functions of one input, its atoms. Every basis function is a product of
 * atoms of different inputs. To add a family, write its file and list it in families_lanes.c. */
#pragma once

#include "marlik/basis.h"
#include "vector/dispatch.h"

/* Which products a part takes, unless it asks for `tensor`. */
typedef enum {
    LAYOUT_TOTAL_DEGREE, /* atom k has degree k + 1; all products up to degree `size` */
    LAYOUT_BY_INPUT,     /* all of the first input's atoms, then all of the second's */
    LAYOUT_BY_PAIR,      /* two atoms for each unit of size: every input's first pair, and so on */
    LAYOUT_FIRST_INPUTS, /* one atom, of each of the first `size` inputs */
    LAYOUT_FORMULAS,     /* one atom for each formula, whatever its inputs */
} Layout;

/* An atom's name is `before`, the input's name, and `after`. */
typedef struct {
    char before[24], after[24];
} AtomName;

typedef struct {
    marlik_family_info info;
    Layout layout;
    /* Writes the atoms (n_rows x their number) at x. n_rows is a multiple of MAX_LANES, and a NaN
     * in x gives NaN. */
    void (*evaluate)(const marlik_part *part, const marlik_scale *scale, const double *x,
                     int n_rows, double *atoms);
    /* Atoms are named by symbol and number, as "G3(x)", or else by this function. */
    const char *symbol;
    void (*name)(const marlik_part *part, int atom, AtomName *name);
} Family;

LANES_DECLARE(extern const Family, polynomial_family, );
LANES_DECLARE(extern const Family, legendre_family, );
LANES_DECLARE(extern const Family, gaussian_family, );
LANES_DECLARE(extern const Family, sigmoid_family, );
LANES_DECLARE(extern const Family, linear_family, );
LANES_DECLARE(extern const Family, bspline_family, );
LANES_DECLARE(extern const Family, fourier_family, );
LANES_DECLARE(extern const Family, custom_family, );

/* NULL if there is no such family. */
typedef const Family *FamilyPointer;
LANES_DECLARE(FamilyPointer, family_of, (marlik_family family));
