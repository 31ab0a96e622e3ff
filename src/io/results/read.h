/* Reading a results file. One that is foreign, damaged or of a newer format is bad input.
 * `component` is one of a curve's, from 1, or 0 for the root. Only summary_read takes the root of a
 * curve. */
#pragma once

#include "predict/coefficients.h"
#include "predict/fitted_set.h"
#include "study/summary.h"

/* Derives the findings if the file has none. Release summary->pool whether or not it succeeds. */
bool summary_read(const char *path, int component, Summary *summary, Error *error);

/* The stored formula without its covariance; n_terms is 0 if there is none. */
bool coefficients_read(const char *path, int component, Pool *pool, Coefficients *formula,
                       Error *error);

/* `choice` is "average" for every stored model, "best", or a label. stored->pool owns the facts.
 * Call fitted_set_free whether or not it succeeds. */
bool fitted_set_read(const char *path, int component, const char *choice, JobFacts *facts,
                     FittedSet *stored, Error *error);
