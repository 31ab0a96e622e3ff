/* A Gaussian process on many rows, of which any one calculation uses only the nearest. */
#pragma once

#include "model/neighbours/sites.h"
#include "model/neighbours/tree.h"
#include "model/process_inputs.h"

enum { MAX_NEIGHBOUR_ROWS = 100000000 };

/* Variances are in units of 1 / alpha, so a row of weight c has the noise lambda / c. */
typedef struct NearProcess {
    RowView given;
    Sites sites;
    RowView rows; /* the same, with repeats pooled */
    Covariance covariance;
    double lambda;
    double firmness; /* the prior precision of w0: 0 if it is flat, and infinite if there is none */
    int emphasis;    /* as covariance_stretch takes it */
    double *stretch; /* [n_inputs] of the distance that chooses the neighbours */
    RowTree *tree;
    Points point; /* room for one */
    /* Another process on the same rows, whose neighbours this one's terms take; or NULL. */
    struct NearProcess *guide;
} NearProcess;

/* Only allocates, for searches of up to max_count rows. */
NearProcess near_process_new(Pool *pool, int max_rows, int n_inputs, int max_count);

/* Takes the rows as they are. */
void near_process_take_rows(NearProcess *self, RowView rows);

/* Pools those that have the same inputs. */
void near_process_pool(NearProcess *self);

/* An infinite lambda becomes one so large that the signal is lost in rounding. */
void near_process_set_noise(NearProcess *self, double lambda, marlik_intercept intercept);

/* Plants the tree with the rows whose keys are below `end`, at the distance that the covariance now
 * implies. Returns how many those are. */
int near_process_plant(NearProcess *self, uint64_t end);
