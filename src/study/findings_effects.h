/* Findings on which inputs matter. */
#pragma once

#include "study/summary.h"

void find_inputs_that_matter(Summary *summary);
void find_idle_inputs(Summary *summary);
void find_dependent_inputs(Summary *summary);
