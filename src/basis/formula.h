/* One term of the custom family, evaluated by muparser. */
#pragma once

#include "basis/anatomy.h"

typedef struct {
    void *parser;
    int n_inputs;
    int columns[MAX_TERM_ATOMS];
    double values[MAX_TERM_ATOMS]; /* the parser's variables, so a Formula must not move */
} Formula;

/* The functions that a formula may call, with a space after each. */
extern const char formula_functions[];

/* Takes arithmetic on x1 to x<n_columns>. Otherwise MARLIK_BAD_ARGUMENT, with the reason in
 * marlik_last_refusal. It starts as zeros; call formula_close whether or not this succeeds. */
marlik_status formula_open(Formula *formula, const char *text, int n_columns);
void formula_close(Formula *formula);

/* At the rows of x (n_rows x n_columns). A value that is not finite is NaN. */
void formula_evaluate(Formula *formula, const double *x, int64_t ld, int n_rows, double *values);
