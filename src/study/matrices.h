/* The posterior matrices of ungrouped models, made again from their designs' factors as the writer
 * asks for them. Keeping every model's until the ranking is known would cost far more memory. */
#pragma once

#include "stage/stage.h"
#include "study/results.h"

typedef struct {
    MatrixSource source;
    const DesignState *designs;
    const Results *results;
    int likeliest;         /* the likeliest model so far, or -1 */
    Payload likeliest_fit; /* its FIT output, which holds its root already */
    int model;             /* the one now held, or -1 */
    Posterior posterior;
    double *covariance;
    Pool pool;
} Matrices;

Matrices matrices_new(const DesignState *designs, const Results *results);
void matrices_free(Matrices *self);

/* Takes the FIT output of a collected, ungrouped model over if it is the likeliest so far. */
void matrices_offer(Matrices *self, int model, Payload *fit);
