/* Two choices that are made once for a job, from cheap fits to a fixed sample of its rows. They
 * depend on the rows alone. */
#pragma once

#include "prepare/pilot_models.h"

typedef struct {
    int count;
    int64_t rows[MAX_WILD_ROWS]; /* increasing */
    double growth;               /* of the other rows' error, if these are fitted too */
} WildRows;

/* Rows that ruin the fit of the others, as a mistyped target or input does. */
bool pilot_find_wild_rows(const Dataset *dataset, WildRows *wild, Error *error);

/* Replaces TRANSFORM_AUTO by its choice, for a target that must then be positive. *gain is the
 * evidence of the transform less that of none. */
bool pilot_choose_transform(const Dataset *dataset, Transform *transform, double *gain,
                            Error *error);
