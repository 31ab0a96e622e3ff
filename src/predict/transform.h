/* The scale g(t) on which a target is modelled. Every g increases, so quantiles map back exactly.
 * Under the square root, whatever is predicted below 0 is a target of exactly 0. */
#pragma once

#include <stdbool.h>

/* Only a config holds TRANSFORM_AUTO, until the race has chosen. */
typedef enum { TRANSFORM_NONE, TRANSFORM_SQRT, TRANSFORM_LOG, TRANSFORM_AUTO } Transform;

typedef struct {
    double mean, sd;
} MeanAndSd;

typedef struct {
    const char *name;            /* in configs and results files */
    const char *symbol;          /* of the function, as in ln(t) */
    const char *domain;          /* the targets that it takes, for messages */
    double (*forward)(double t); /* not finite for a target that it cannot take */
    double (*back)(double y);
    double (*log_slope)(double t);            /* ln g'(t), or 0 where a target has its own mass */
    MeanAndSd (*moments)(MeanAndSd gaussian); /* of back(y) */
    /* The weight 1 / (sigma g'(t))^2 of a row whose stated error gives it `weight` in own units. */
    double (*reweigh)(double t, double weight);
} TransformType;

extern const TransformType transform_types[TRANSFORM_AUTO];

/* NULL past the last. */
const char *transform_name(int transform);

bool transform_takes(Transform transform, double t);
