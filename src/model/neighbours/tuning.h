/* Tunes theta and lambda on a fixed sample of the terms, whose neighbours come from all the rows.
 */
#pragma once

#include "model/neighbours/terms.h"

/* A third of the rows, within these limits. With fewer, a few odd rows would decide theta. */
enum { FEWEST_TERMS = 4000, MOST_TERMS = 16000 };

static inline double tuning_terms(double n_rows) {
    return fmin(fmax(n_rows / 3, fmin(n_rows, FEWEST_TERMS)), MOST_TERMS);
}

typedef struct TermTuner TermTuner;

/* NULL if the pool is exhausted. */
TermTuner *term_tuner_new(Pool *pool, int n_inputs, int max_theta);

/* Takes about so many terms, with the neighbours that the process's covariance now implies. */
TunerObjective term_tuner_objective(TermTuner *self, NearProcess *process, double n_terms,
                                    marlik_intercept intercept);

/* The process has its rows and its covariance, and is left at the result. A start without theta is
 * cold, and chooses the emphasis too. The evidence is that of the sample. */
marlik_status term_tuner_run(TermTuner *self, NearProcess *process, const marlik_prior *prior,
                             const ThetaStart *start, ThetaOptimum *tuned);

double term_tuner_seconds(const Covariance *covariance, double n_rows, bool warm);
