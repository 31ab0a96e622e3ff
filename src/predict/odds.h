/* The probability p of the higher of two values, from a model's mean y of the target coded 0 and 1:
 *
 *     ln(p / (1 - p)) = intercept + slope h(y),    h(y) = asinh(y / c) - asinh((1 - y) / c)
 *
 * h is the logit, softened within c of 0 and 1 so that it takes any y. The line is a logistic
 * regression on held-out means. Its slope is penalised and at least 0, so with no signal p is the
 * base rate. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros means that there are none. */
typedef struct {
    bool adopted;
    double intercept, slope;
    double softness; /* c */
} Odds;

/* A fold's training mean runs against its held-out rows, so the base rate is put in its place. */
typedef struct {
    int64_t n_rows;
    const double *outcomes; /* 0 or 1 */
    const double *lifts;    /* the held-out mean less the training mean; NaN if it is not known */
    const double *weights;
} OddsRows;

Odds odds_fit(const OddsRows *rows);

/* ln(p / (1 - p)) */
double odds_logit(Odds odds, double mean);

double logistic(double logit);
