/* From what a model says on the modelled scale to the target's own units: back through the
 * transform, and inside the bounds. A target of two values gets a probability instead. */
#pragma once

#include "predict/bounds.h"
#include "predict/calibration.h"

typedef struct {
    Transform transform;
    Bounds bounds;
    bool is_two_valued; /* every row lies on one of the two bounds */
    /* On the modelled scale, or 0. For a model whose smearing was not measured, it stands in for
     * the greatest sd_model among the held-out rows. */
    double target_sd;
} OwnUnits;

typedef struct {
    double mean, sd, sd_model;
} MeanAndSpreads;

MeanAndSpreads own_moments(const OwnUnits *units, const Calibration *calibration,
                           MeanAndSpreads modelled);

/* Of a quantile of a target that is not two-valued, or of any draw. */
double own_value(const OwnUnits *units, const Calibration *calibration, double modelled);

/* Without odds, the mean itself is the probability. This keeps it from being certain. */
#define LEAST_PLAIN_CHANCE 1e-3

/* For a two-valued target: a value on the scale where the two are 0 and 1, and the probability of
 * the higher with that of the lower. */
double own_coded(const OwnUnits *units, double modelled);
typedef struct {
    double low, high;
} Chances;
Chances own_chances(const OwnUnits *units, const Calibration *calibration, double modelled_mean);
