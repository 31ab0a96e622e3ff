#include "predict/own_units.h"

#include "base/numbers.h"

double own_coded(const OwnUnits *units, double modelled) {
    double (*g)(double) = transform_types[units->transform].forward;
    return (modelled - g(units->bounds.low)) / (g(units->bounds.high) - g(units->bounds.low));
}

Chances own_chances(const OwnUnits *units, const Calibration *calibration, double modelled_mean) {
    const double coded = own_coded(units, modelled_mean);
    const double logit = odds_logit(calibration->odds, coded);
    if (calibration->odds.adopted)
        return (Chances){logistic(-logit), logistic(logit)};
    const double p = bounds_clip((Bounds){LEAST_PLAIN_CHANCE, 1 - LEAST_PLAIN_CHANCE}, coded);
    return (Chances){1 - p, p};
}

double own_value(const OwnUnits *units, const Calibration *calibration, double modelled) {
    const Bounds bounds = units->bounds;
    if (!units->is_two_valued)
        return bounds_clip(bounds, transform_types[units->transform].back(modelled));
    const double p = own_chances(units, calibration, modelled).high;
    return bounds_clip(bounds, bounds.low + p * (bounds.high - bounds.low));
}

static MeanAndSpreads two_valued_moments(const OwnUnits *units, const Calibration *calibration,
                                         MeanAndSpreads y) {
    const Chances chances = own_chances(units, calibration, y.mean);
    const double sd = (units->bounds.high - units->bounds.low) * sqrt(chances.low * chances.high);
    const double swing = own_value(units, calibration, y.mean + y.sd_model) -
                         own_value(units, calibration, y.mean - y.sd_model);
    return (MeanAndSpreads){own_value(units, calibration, y.mean), sd, fmin(swing / 2, sd)};
}

static MeanAndSpreads mapped_back(const OwnUnits *units, const Calibration *calibration,
                                  MeanAndSpreads y) {
    if (units->transform == TRANSFORM_NONE)
        return y;
    const bool is_smeared = calibration->smearing.widest > 0;
    const double noise = sqrt(fmax(square(y.sd) - square(y.sd_model), 0));
    const double widest = is_smeared             ? calibration->smearing.widest
                          : units->target_sd > 0 ? hypot(noise, units->target_sd)
                                                 : INFINITY;
    const Smearing gaussian = {1, 1, widest};
    const MeanAndSd whole = smearing_moments(
        units->transform, is_smeared ? calibration->smearing : gaussian, (MeanAndSd){y.mean, y.sd});
    const MeanAndSd function =
        smearing_moments(units->transform, gaussian, (MeanAndSd){y.mean, y.sd_model});
    return (MeanAndSpreads){whole.mean, whole.sd, fmin(function.sd, whole.sd)};
}

/* Of a Gaussian whose mean lies z sds past a bound: the RMS of the part that is inside, over its
 * value at z = 0. */
static double spread_left(double z) {
    const double inside = erfc(z / M_SQRT2) / 2, density = exp(-square(z) / 2) / sqrt(2 * M_PI);
    return sqrt(fmax(2 * ((square(z) + 1) * inside - z * density), 0));
}

/* A model is fitted to targets that are already inside the bounds, so while its mean is inside too,
 * its moments are theirs. Those of a censored Gaussian would count the bound twice, and triple the
 * mean of a target that is mostly 0. */
static MeanAndSpreads bounded(Bounds bounds, MeanAndSpreads t) {
    const Bounds ends = bounds_ends(bounds);
    const double mean = bounds_clip(bounds, t.mean), most = (ends.high - ends.low) / 2;
    const double left = mean == t.mean ? 1 : spread_left(fabs(t.mean - mean) / t.sd);
    return (MeanAndSpreads){mean, fmin(left * t.sd, most), fmin(left * t.sd_model, most)};
}

MeanAndSpreads own_moments(const OwnUnits *units, const Calibration *calibration,
                           MeanAndSpreads modelled) {
    return units->is_two_valued ? two_valued_moments(units, calibration, modelled)
                                : bounded(units->bounds, mapped_back(units, calibration, modelled));
}
