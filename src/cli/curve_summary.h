/* The tables that only jobs with several targets have. */
#pragma once

#include "study/summary.h"

/* Of targets that were fitted together: a line for each component. Check summary->pool. */
void components_print(Summary *summary);

/* Of targets that were fitted apart: a line for each of their results files. */
bool target_lines_print(Names paths, Error *error);
