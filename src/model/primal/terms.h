/* The posterior of a model with a basis, over its terms. dual/span.h shares much of it. */
#pragma once

#include "model/primal/unseen.h"
#include "model/weight_space.h"

typedef struct {
    WeightSpace space;
    Unseen unseen;
} BasisSpace;

extern const PosteriorType terms_posterior;

/* The `restore` of a type that is fitted from the factor of its terms. */
bool terms_restore(Fitted *self, const FitRemains *remains, Error *error);

/* Allocates Fitted.posterior. NULL if memory runs out. */
WeightSpace *terms_space_new(Fitted *self);

/* Of any model with a basis. The next two have 1 + M entries from the pool, which the caller
 * checks: "1" and a name for each basis function, and the posterior mean of (w0, w). */
static inline const BasisPosterior *basis_posterior_of(const Fitted *self) {
    return &weight_space(self)->of;
}
const char **basis_term_names(const Fitted *self, const char *const *input_names,
                              const Names *levels, Pool *pool);
const double *basis_full_weights(const Fitted *self, Pool *pool);

/* Of a sparse model: how many terms it keeps, and their highest total degree. Zeros for any other.
 */
typedef struct {
    int count, degree;
} KeptTerms;
KeptTerms basis_kept_terms(const Fitted *self);

/* Operations of any PosteriorType whose Fitted.posterior is a BasisSpace. */
marlik_status basis_prepare(Fitted *self);
void basis_predict(Fitted *self, InputBlock rows, Predicted out);
marlik_status basis_covariance(Fitted *self, InputBlock rows, double *means, double *covariance);
marlik_status basis_start_draws(Fitted *self, const DrawRequest *request);
void basis_weigh_inputs(Fitted *self, InputBlock rows, double *importance);
void basis_mark_inputs(const Fitted *self, bool *needed);

/* What a user would look for: the terms, their weights, and theta. */
void basis_put_weights(const Fitted *self, Archive *archive);

/* The posterior over the features, where those are not all of the terms. */
void basis_put_features(const Fitted *self, Archive *archive);

/* How many features beside the constant that has, or -1 after a failure. */
int basis_count_features(const Fitted *self, Archive *archive);
