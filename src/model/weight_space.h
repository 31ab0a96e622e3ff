/* A posterior that is a Gaussian over the weights of some features of x. The mean, a draw and the
 * equivalent kernel are then each a vector of weights. Most types have one, and differ in their
 * features:
 *
 *   terms     1, the basis or its kept terms
 *   span      1, psi = V'(s phi), then s phi - V psi, whose weights keep their prior
 *   centres   1, psi = L^-1 k(Z, x) */
#pragma once

#include "model/stored.h"

/* Writes the features after the constant, from the second column of rows.work. */
typedef void FeatureMap(Fitted *self, InputBlock rows);

/* The first member of such a type's Fitted.posterior. */
typedef struct {
    BasisPosterior of;
    FeatureMap *features;
    int n_draws, n_drawn_weights;
    double *drawn;  /* [n_drawn_weights x (1 + n_draws)] the mean, then each draw */
    double *kernel; /* beta S phi(point), times the model's probability */
} WeightSpace;

static inline WeightSpace *weight_space(const Fitted *self) {
    return self->posterior;
}

/* How many features it has. The mean weighs only the first of.posterior.n_weights. */
static inline int weight_space_width(const WeightSpace *space) {
    return space->of.posterior.n_weights + space->of.span.n_basis;
}

/* Allocates Fitted.posterior, zeroed and of this many bytes. NULL if memory runs out. */
WeightSpace *weight_space_new(Fitted *self, size_t size, FeatureMap *features);

/* Fills in `of`, over the columns of these rows, with w0 in the target's own units. */
marlik_status weight_space_solve(Fitted *self, const RotatedRows *rows);

/* Operations of a PosteriorType. After `predict` and `covariance` the features are destroyed. */
void weight_space_predict(Fitted *self, InputBlock rows, Predicted out);
marlik_status weight_space_covariance(Fitted *self, InputBlock rows, double *means,
                                      double *covariance);
marlik_status weight_space_start_draws(Fitted *self, const DrawRequest *request);
void weight_space_sweep(Fitted *self, InputBlock rows, bool with_draws, double *values);
marlik_status weight_space_start_kernel(Fitted *self, InputBlock point);
void weight_space_add_kernel(Fitted *self, InputBlock rows, double *values, double *errors);
marlik_status weight_space_add_rows(Fitted *self, InputBlock rows, const double *t,
                                    const double *weights);

/* The second half of a sweep, from the features in rows.work. */
void weight_space_combine(const WeightSpace *space, InputBlock rows, bool with_draws,
                          double *values);

/* values = features weights, at the features in rows.work. */
void features_combine(InputBlock rows, const double *weights, int n_weights, double *values);

/* The same, and for each row the sum of the terms' sizes, which bounds its rounding error. */
void features_combine_sized(InputBlock rows, const double *weights, int n_weights, double *values,
                            double *sizes);

/* ---- In the results ---- */

/* The dimension `weight`, and the posterior mean. `names` may be NULL. */
void weight_space_put_mean(const Fitted *self, Archive *archive, int order, const double *weights,
                           const char **names);
void weight_space_put_matrices(const Fitted *self, Archive *archive, int order, const int *places);

/* Fills in of.posterior from the variables of these names. */
bool weight_space_get(Fitted *self, Archive *archive, int n_features, const char *weights,
                      const char *root);
