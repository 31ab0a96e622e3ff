/* The posterior of an exact process, which is its rows and their dual weights. */
#pragma once

#include "model/dual/draws.h"
#include "model/stored.h"

extern const PosteriorType process_posterior;

/* For PosteriorType.weigh_inputs. `work` has room for a value at each of the mean's points. */
void process_weigh_inputs(const Covariance *covariance, const Points *rows, KernelSum mean,
                          double *work, double *importance);

/* These are operations of a PosteriorType, and hold for any process. */
void process_mark_inputs(const Fitted *self, bool *needed);
void process_save_theta(const Fitted *self, Archive *archive);

/* For PosteriorType.add_rows: appends them to `all`, which starts as zeros and then takes
 * Fitted.rows first. MARLIK_TOO_LARGE past the type's max_rows. */
marlik_status process_collect_rows(Fitted *self, ProcessTable *all, InputBlock rows,
                                   const double *t, const double *weights);

/* Adds to each draw, at these points, a deviate times the root of that point's variance. `own`
 * first gets the variances of the drawn process, and may be `variances` itself. `work` is a block
 * with a column for each draw. */
void process_add_deviates(ProcessDraws *draws, const Points *points, double *own,
                          const double *variances, double *work, double *values);
