/* What a person is told of several targets. */
#pragma once

#include "io/results/curve.h"

/* Of targets that were fitted together. */
bool curve_summary_print(StoredCurve *curve, Error *error);

/* Of targets that were fitted apart: a line for each of their results files. */
bool target_lines_print(Names paths, Error *error);
