/* What a ranking means, in sentences on standard output. */
#pragma once

#include <math.h>

#include "io/results/read.h"

/* `order` lists the models from the best down. */
void print_findings(Ranking *ranking, const int *order);
void print_estimator_findings(Ranking *ranking);

/* Of a row of the mean weight. */
static inline double noise_sd(const Ranking *ranking, double beta) {
    return 1 / sqrt(beta * ranking->facts.mean_weight);
}
