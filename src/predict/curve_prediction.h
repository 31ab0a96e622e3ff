/* Whole curves at new rows, from the predictions of their components, which are independent:
 *
 *     mean_j = m_j + sum_k V_kj f_k          variance_j = sum_k V_kj^2 s_k^2 + rest_j + noise_j h
 *
 * m_j and V_kj are a regression of target j on the scores, and h is its leverage at f. So noise_j h
 * is their own error, which is taken as it was before they were smoothed. The components' 95%
 * intervals add as their sds do, which keeps their heavier tails. */
#pragma once

#include "predict/components.h"
#include "predict/prediction.h"

typedef struct CurvePredictor CurvePredictor;

/* As predictor_new, with a set for each component. */
CurvePredictor *curve_predictor_new(Pool *pool, const Components *components, const FittedSet *sets,
                                    int n_draws, uint64_t seed);

/* Predicts the components for a block, as predictor_run does. The rest then ask about that block.
 */
void curve_predictor_run(CurvePredictor *self, const double *x, const double *weights, int n_rows);

/* `t` is the target's value, or NaN. Its density is that of a Gaussian. */
Prediction curve_prediction(const CurvePredictor *self, int row, int target, double t);

/* After curve_predictor_run, with the same block: slopes_run for every component. Its arrays come
 * from the pool, once. */
marlik_status curve_slopes_run(CurvePredictor *self, Pool *pool, const double *x, int n_rows);
void curve_slope(const CurvePredictor *self, int row, int target, int input, double *slope,
                 double *sd);

/* Over the targets, one draw is a whole curve. */
double curve_draw(const CurvePredictor *self, int row, int target, int draw);
