/* A model whose prior the evidence tunes: weight j has the variance v_j / alpha. */
#ifndef MARLIK_TUNED_H
#define MARLIK_TUNED_H

#include "marlik/basis.h"
#include "marlik/data.h"

typedef enum {
    MARLIK_UNIFORM,   /* v_j = 1 */
    MARLIK_RELEVANCE, /* ln v_j is linear in theta, by the term's degrees, inputs and part */
    MARLIK_SPARSE,    /* v_j = 0 outside a subset of the terms */
} marlik_shrinkage;

typedef struct marlik_tuned marlik_tuned;

/* The arrays belong to the marlik_tuned. */
typedef struct {
    marlik_evidence evidence; /* with theta, or the choice of terms, paid for */
    int n_basis, n_theta;
    const double *weights;   /* [n_basis + 1] the posterior mean (w0, w) */
    const double *variances; /* [n_basis] v, which sums to 1 unless it is uniform or all 0 */
    const double *theta;     /* [n_theta]; under MARLIK_SPARSE, it gave each term its prior odds */
} marlik_tuned_result;

/* Maximises over the prior, and whichever of alpha and beta is 0. rows->phi holds the functions of
 * `basis`. With M >= N it costs O(N^2 M) and forms no matrix of M x M. MARLIK_TOO_LARGE for
 * relevance with a theta of more than 1024 entries. */
MARLIK_API marlik_status marlik_tuned_from_rows(const marlik_basis *basis,
                                                marlik_shrinkage shrinkage, const marlik_rows *rows,
                                                const marlik_prior *prior, marlik_tuned **tuned);

/* The same at O(M^3), however many rows there were. */
MARLIK_API marlik_status marlik_tuned_from_data(const marlik_basis *basis,
                                                marlik_shrinkage shrinkage, const marlik_data *data,
                                                const marlik_prior *prior, marlik_tuned **tuned);
MARLIK_API void marlik_tuned_free(marlik_tuned *tuned);

MARLIK_API marlik_tuned_result marlik_tuned_describe(const marlik_tuned *tuned);

/* A readable name such as "decay of age". Returns its full length, like snprintf. */
MARLIK_API size_t marlik_tuned_theta_name(const marlik_tuned *tuned, int index,
                                          const char *const *input_names, char *name, size_t size);

/* As marlik_predict. */
MARLIK_API marlik_status marlik_tuned_predict(const marlik_tuned *tuned, const marlik_rows *rows,
                                              double *mean, double *sd, double *sd_model);

#endif
