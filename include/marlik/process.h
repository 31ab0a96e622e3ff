/* An exact Gaussian process: t = w0 + f(x) + noise, where f has the covariance k(theta) / alpha.
 * Here the `phi` of marlik_rows holds the inputs x themselves, in any units. */
#ifndef MARLIK_PROCESS_H
#define MARLIK_PROCESS_H

#include <stddef.h>

#include "marlik/data.h"

typedef enum {
    MARLIK_RADIAL,
    MARLIK_PRODUCT,
    MARLIK_TWO_SCALE,
    MARLIK_OBLIQUE,
    MARLIK_ISOTROPIC, /* one length for all inputs, which may be any number */
    MARLIK_ROUGH,     /* two scales, of which the fine one has no derivative */
} marlik_form;

typedef struct {
    int n_inputs;
    marlik_form form;
    double smoothness;       /* 1.5 or 2.5 for a Matern covariance, INFINITY for the Gaussian */
    const bool *is_category; /* [n_inputs] whether its values are only labels; NULL if none is */
    int season_input;
    double period; /* in that input's units, or 0 for no season */
} marlik_covariance;

/* Holds scratch space, so one thread at a time may use it. */
typedef struct marlik_process marlik_process;

typedef struct {
    marlik_evidence evidence; /* with theta integrated out */
    int n_theta;
    const double *theta; /* belongs to the process; lengths are shares of an input's range */
} marlik_process_result;

/* Maximises over theta, and whichever of alpha and beta is 0, at O(N^3) a step. MARLIK_TOO_LARGE
 * past 10,000 rows, or a theta of 256 entries. */
MARLIK_API marlik_status marlik_process_create(const marlik_covariance *covariance,
                                               const marlik_rows *rows, const marlik_prior *prior,
                                               marlik_process **process);
MARLIK_API void marlik_process_free(marlik_process *process);

MARLIK_API marlik_process_result marlik_process_describe(const marlik_process *process);

/* A readable name such as "ln_length(age)". Returns its full length, like snprintf. */
MARLIK_API size_t marlik_process_theta_name(const marlik_process *process, int index,
                                            const char *const *input_names, char *name,
                                            size_t size);

/* As marlik_predict. */
MARLIK_API marlik_status marlik_process_predict(marlik_process *process, const marlik_rows *rows,
                                                double *mean, double *sd, double *sd_model);

#endif
