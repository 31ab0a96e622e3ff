/* Targets that form a curve, as a mean and a few principal components:
 *
 *     target_j = mean_j + sum_k V_kj score_k + rest_j
 *
 * Each score is the target of an ordinary job. Users and files count components from 1, and 0
 * stands for a job with one target. */
#pragma once

#include "base/numbers.h"

enum { MAX_COMPONENTS = 20 };

typedef struct {
    int n_targets, count;
    const char **names; /* [n_targets] */
    double *means;      /* [n_targets] */
    double *loadings;   /* [count][n_targets] V, whose rows are orthonormal */
    double *rest;       /* [n_targets] the variance of rest_j, for a row of weight 1 */
    double *noise;      /* [n_targets] the same, with that of the components that have no signal */
    double weight;      /* of the rows that they were found from */
    double squares[MAX_COMPONENTS]; /* of those rows' scores, weighted */
} Components;

static inline double *components_loadings(const Components *self, int index) {
    return self->loadings + (int64_t)index * self->n_targets;
}

/* Of a row whose targets lie `stride` apart; NaN if one is missing. Equal rows get equal bits. */
static inline double components_score(const Components *self, int index, const double *targets,
                                      int64_t stride) {
    const double *loadings = components_loadings(self, index);
    double score = 0;
    for (int j = 0; j < self->n_targets; j++)
        score += loadings[j] * (targets[j * stride] - self->means[j]);
    return score;
}

/* The sum of the squares of rest_j, in such a row. */
static inline double components_left_over(const Components *self, const double *targets,
                                          int64_t stride) {
    double sum = 0;
    for (int j = 0; j < self->n_targets; j++)
        sum += square(targets[j * stride] - self->means[j]);
    for (int k = 0; k < self->count; k++)
        sum -= square(components_score(self, k, targets, stride));
    return fmax(sum, 0);
}
