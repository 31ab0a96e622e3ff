/* A polynomial model as a formula in the user's own units: its terms multiplied out into powers of
 * the inputs, with each level of a category against the first. Where those powers would
 * cancel, they are of each input less a round number. */
#pragma once

#include "base/lists.h"
#include "model/fitted.h"

/* The most terms of a formula that is chosen for the user, and of one that is asked for. */
enum { READABLE_TERMS = 300, MAX_FORMULA_TERMS = 2000 };

typedef struct {
    const char *label; /* of the model */
    double behind;     /* nats of evidence below the best model */
    int n_terms;
    const char **terms; /* "1", "T", "T^2*P", "ln(age)", "site=south", "(T-320)^2" */
    double *estimate, *sd, *lower, *upper; /* of the central 95% */
    double *covariance; /* [n_terms x n_terms]; NULL if rounding would ruin its use */
    int digits; /* to which the estimates can be rounded, without moving the sum by a fraction of
                   its sd */
} Coefficients;

bool model_has_formula(const Model *model);

/* Of such a model, whose posterior has its root. `levels` is by input. Arrays come from the pool.
 * MARLIK_TOO_LARGE past most_terms, or if they cancel to fewer than six digits. */
marlik_status coefficients_create(Pool *pool, const Fitted *fitted, const char *const *input_names,
                                  const Names *levels, int most_terms, Coefficients *formula);
