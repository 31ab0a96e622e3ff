/* The exact median of the weights, in constant memory. */
#pragma once

#include "rows/survey.h"

/* `survey` is that of `source`. Reads the rows up to four times, and not at all if the weights are
 * equal. With an even count, it is the mean of the middle two. */
bool median_weight(RowSource *source, Survey *survey, double *median, Error *error);
