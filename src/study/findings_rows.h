/* How the rows were weighted, how the fit compares with their stated errors, and whether they look
 * independent. */
#pragma once

#include "study/summary.h"

void find_weighting(Summary *summary);
void find_stated_errors(Summary *summary);
void find_dependent_rows(Summary *summary);
void find_sweep_gaps(Summary *summary);
