/* What the job did about the target's scale and the shape of the noise, and what it left undone. */
#pragma once

#include "study/summary.h"

void find_transform(Summary *summary);
void find_bounds(Summary *summary);
void find_two_values(Summary *summary);
void find_calibrated_size(Summary *summary);
void find_calibrated_shape(Summary *summary);
void find_heavy_tails(Summary *summary);
