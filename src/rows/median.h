/* The exact median of the weights, in constant memory. */
#pragma once

#include "rows/survey.h"

/* `survey` is that of `source`. Reads the rows up to four times, and not at all if the weights are
 * equal. With an even count, it is the mean of the middle two. */
bool median_weight(RowSource *source, Survey *survey, double *median, Error *error);

/* Rounding in a row this much heavier than the median is 2e-7 of a typical row's signal. */
#define MAX_WEIGHT_RATIO 1e18
