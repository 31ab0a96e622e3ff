/* The evidence p(t | alpha, beta) of data with at least one row, or two under a flat intercept. */
#ifndef MARLIK_EVIDENCE_H
#define MARLIK_EVIDENCE_H

#include "marlik/data.h"

/* At the prior's alpha and beta, which must both be positive [3.86]. */
MARLIK_API marlik_status marlik_evidence_at(const marlik_data *data, const marlik_prior *prior,
                                            marlik_evidence *evidence);

/* Replaces a positive alpha and beta by their re-estimates [3.91, 3.92, 3.95]. Repeating this finds
 * a local maximum, or takes alpha to infinity. */
MARLIK_API marlik_status marlik_evidence_step(const marlik_data *data, marlik_prior *prior);

/* The global maximum over whichever of the prior's alpha and beta is 0. */
MARLIK_API marlik_status marlik_evidence_maximise(const marlik_data *data,
                                                  const marlik_prior *prior,
                                                  marlik_evidence *evidence);

#endif
