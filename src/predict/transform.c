#include "predict/transform.h"

#include <math.h>
#include <stddef.h>

#include "base/numbers.h"

static double same(double t) {
    return t;
}

static double no_slope(double t) {
    return 0 * t;
}

static MeanAndSd same_moments(MeanAndSd gaussian) {
    return gaussian;
}

static double same_weight(double t, double weight) {
    (void)t;
    return weight;
}

static double root_back(double y) {
    return y < 0 ? 0 : y * y;
}

static double root_slope(double t) {
    return t == 0 ? 0 : -log(4 * t) / 2;
}

/* The root is infinitely steep at 0, but an error of sigma moves it no further than sqrt(sigma). */
static double root_weight(double t, double weight) {
    return fmax(4 * t * weight, sqrt(weight));
}

/* The second and fourth moments of a Gaussian above 0. Far above, their difference would cancel. */
static MeanAndSd root_moments(MeanAndSd y) {
    const double z = y.mean / y.sd, z2 = z * z;
    if (!(z < 8))
        return (MeanAndSd){square(y.mean) + square(y.sd), y.sd * hypot(2 * y.mean, M_SQRT2 * y.sd)};
    if (z < -30)
        return (MeanAndSd){0, 0};
    const double above = erfc(-z / M_SQRT2) / 2, density = exp(-z2 / 2) / sqrt(2 * M_PI);
    const double second = (z2 + 1) * above + z * density;
    const double fourth = (z2 * (z2 + 6) + 3) * above + z * (z2 + 5) * density;
    return (MeanAndSd){square(y.sd) * second,
                       square(y.sd) * sqrt(fmax(fourth - square(second), 0))};
}

static double log_slope(double t) {
    return -log(t);
}

/* Within what weight_of_sigma can give. */
static double log_weight(double t, double weight) {
    return fmin(fmax(square(t) * weight, 1e-100), 1e100);
}

static MeanAndSd log_moments(MeanAndSd y) {
    const double mean = exp(y.mean + square(y.sd) / 2);
    return (MeanAndSd){mean, mean * sqrt(expm1(square(y.sd)))};
}

const TransformType transform_types[TRANSFORM_AUTO] = {
    [TRANSFORM_NONE] = {"none", "", "finite", same, same, no_slope, same_moments, same_weight},
    [TRANSFORM_SQRT] = {"sqrt", "sqrt", "0 or more", sqrt, root_back, root_slope, root_moments,
                        root_weight},
    [TRANSFORM_LOG] = {"log", "ln", "positive", log, exp, log_slope, log_moments, log_weight},
};

const char *transform_name(int transform) {
    if (transform < TRANSFORM_AUTO)
        return transform_types[transform].name;
    return transform == TRANSFORM_AUTO ? "auto" : NULL;
}

bool transform_takes(Transform transform, double t) {
    return isfinite(transform_types[transform].forward(t));
}
