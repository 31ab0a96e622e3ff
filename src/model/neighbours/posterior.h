/* The posterior of a process on neighbours, which is its rows. */
#pragma once

#include "model/stored.h"

/* What `neighbours: auto` chooses among: these, and the powers of two between them. */
enum { FEWEST_NEIGHBOURS = 128, MOST_NEIGHBOURS = 512 };

extern const PosteriorType neighbours_posterior;

/* That a prediction takes. */
static inline int neighbours_in_use(const double *context) {
    return (int)((const Hyperparameters *)context)->n_centres;
}

/* Of a posterior that sweeps, beside any copy of the rows. */
double neighbours_sweep_bytes(const Model *model, Pool counter);

/* What a sweep costs at one row. */
ModelSeconds neighbours_sweep_seconds(const Model *model, const Covariance *covariance);
