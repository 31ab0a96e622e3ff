/* How fast the predicted mean changes with each numeric input, in the target's own units. With m
 * that mean, y the function on the modelled scale and C its covariance at two points a step apart,
 *
 *     slope = (m_2 - m_1) / step
 *     sd^2  = (g_1^2 C_11 - 2 g_1 g_2 C_12 + g_2^2 C_22) / step^2,      g = dm / dy
 *
 * C is JointPrediction.tempered, without which only 81% to 94% of true slopes lie within 1.96 sd.
 * It is scaled as sd_model is in `predict`, and so follows the calibration. */
#pragma once

#include "predict/prediction.h"

typedef struct Slopes Slopes;

/* NULL if the pool is exhausted. */
Slopes *slopes_new(Pool *pool, const FittedSet *set);

/* At a block of rows, whose `predictions` predictor_run has made. `slopes` and `sds` are blocks
 * with a column for each input. They are NaN for a category, for a row with no prediction, and
 * where a model ends within the step. */
marlik_status slopes_run(Slopes *self, const double *x, const double *weights, int n_rows,
                         const Prediction *predictions, double *slopes, double *sds);
