/* Held-out rows check the evidence, which believes that the noise is Gaussian and the rows are
 * independent. Where they are not, a flexible model can win by hundreds of nats by fitting ties and
 * spikes. A model fails the check if its held-out RMSE is over CHECK_MARGIN times
 *
 *   - that of the constant or of the linear model;
 *   - if it interpolates, that of the likeliest model that does not;
 *   - if it is local, and so has only a rough evidence, that of any other model; or
 *   - that of any other model, by a paired z above CHECK_Z.
 *
 * Folds flatter a tuned model, whose theta has seen every row. So one that is not clearly better
 * than the constant also fails if its evidence claims UNEARNED_NATS more than they bear out.
 *
 * Only rows inside the range of those that predicted them count, unless that leaves under half,
 * since one far row could otherwise decide. Errors at the level of rounding tie. */
#pragma once

#include "stage/held_out.h"

#define CHECK_MARGIN 1.02
#define CHECK_Z 3.0
#define UNEARNED_NATS 3.0

enum { THE_CONSTANT = -1 };

typedef struct {
    double ratio; /* its RMSE over that of the rival that it fails against; NaN if there is none */
    int rival;    /* a model, or THE_CONSTANT */
    double beats_constant; /* 1 if clearly, 0 if not, and NaN if it has no held-out errors */
} Verdict;

#define NO_VERDICT ((Verdict){NAN, THE_CONSTANT, NAN})

typedef struct {
    const Job *job;
    Payload baseline;
    Payload *errors;             /* [model] of those that have been examined */
    const marlik_evidence *fits; /* [model] */
    double constant_log_evidence;
    int linear, smoother; /* the likeliest that is linear, and that does not interpolate; or -1 */
} Check;

/* Sets `linear` and `smoother`, from `job` and `fits`. */
void check_find_references(Check *self);

/* Whether it has a well-determined weight for every two rows. */
bool check_interpolates(const Check *self, int model);

/* Against every model that has errors. */
Verdict check_model(const Check *self, int model);
