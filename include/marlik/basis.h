/* Basis functions: a sum of parts, each one family over some of the inputs. The constant is not a
 * basis function; the intercept stands for it. */
#ifndef MARLIK_BASIS_H
#define MARLIK_BASIS_H

#include <stddef.h>

#include "marlik/types.h"

typedef enum {
    MARLIK_POLYNOMIAL,
    MARLIK_LEGENDRE,
    MARLIK_GAUSSIAN,
    MARLIK_SIGMOID,
    MARLIK_LINEAR,
    MARLIK_BSPLINE,
    MARLIK_FOURIER,
    MARLIK_CUSTOM,
    MARLIK_FAMILY_COUNT,
} marlik_family;

/* How one input is mapped. With `log`, the other fields describe its logarithm. In place of a
 * family's functions, a category has an indicator for each level, less 1 / n_levels; at an unseen
 * level, they are 0. */
typedef struct {
    double min, max; /* mapped to 0 and 1 */
    double mean, sd; /* used by the linear family */
    bool log;
    int n_levels;    /* of a category, whose cells are 0, 1, ..., and any other is unseen; else 0 */
    double log_unit; /* with `log`: 0 for ln x, or c > 0 for asinh(x / c), which any x has */
} marlik_scale;

/* A function of the custom family: (formula - mean) / sd, or with `raw` the formula alone. */
typedef struct {
    const char *formula; /* arithmetic on the columns x1, x2, ..., such as "x1 * exp(-x2)" */
    const char *name;    /* or NULL for the formula */
    double mean, sd;
} marlik_term;

typedef struct {
    marlik_family family;
    int size;                 /* degree, count, harmonics or terms */
    double width;             /* gaussian, sigmoid: in spacings of the centres */
    double period;            /* fourier: in the input's units, or 0 for its range */
    int interactions;         /* polynomial, legendre: most inputs in a term, or 0 for all */
    bool raw;                 /* polynomial, linear, custom: use the inputs unmapped */
    bool tensor;              /* all products across inputs, instead of a sum over them */
    int n_inputs;             /* 0 for every input */
    const int *inputs;        /* [n_inputs] column numbers from 0 */
    const marlik_term *terms; /* custom: [size] */
} marlik_part;

/* What a family is called, and which fields of marlik_part it reads. */
typedef struct {
    const char *name;
    const char *size_name; /* "degree", "count", "harmonics" or "terms" */
    int min_size;
    bool nested; /* the functions of one size are the first functions of the next */
    bool has_width, has_period, has_interactions, has_raw, has_tensor;
} marlik_family_info;

/* Holds scratch space, so one thread at a time may use it. */
typedef struct marlik_basis marlik_basis;

/* NULL if there is no such family. */
MARLIK_API const marlik_family_info *marlik_family_describe(marlik_family family);

/* How many functions a part has over n_inputs columns of numbers, at once and without allocating.
 * Saturates at INT64_MAX. */
MARLIK_API int64_t marlik_part_size(const marlik_part *part, int n_inputs);

/* Copies its arguments. `scales` has one entry for each of the n_inputs columns. */
MARLIK_API marlik_status marlik_basis_create(const marlik_part *parts, int n_parts,
                                             const marlik_scale *scales, int n_inputs,
                                             marlik_basis **basis);
MARLIK_API void marlik_basis_free(marlik_basis *basis);
MARLIK_API int marlik_basis_size(const marlik_basis *basis);

/* phi (n_rows x size) at the rows of x (n_rows x n_inputs). Allocates nothing, and a row's values
 * do not depend on which rows are evaluated with it. */
MARLIK_API void marlik_basis_evaluate(marlik_basis *basis, int64_t n_rows, const double *x,
                                      int64_t ldx, double *phi, int64_t ldphi);

/* The same for the listed functions only: column j of phi is function terms[j]. */
MARLIK_API void marlik_basis_evaluate_terms(marlik_basis *basis, const int *terms, int n_terms,
                                            int64_t n_rows, const double *x, int64_t ldx,
                                            double *phi, int64_t ldphi);

/* A readable name such as "P2(age)*P1(water)". Returns its full length, like snprintf. */
MARLIK_API size_t marlik_basis_term_name(const marlik_basis *basis, int term,
                                         const char *const *input_names, char *name, size_t size);

#endif
