/* What held-out rows said of the ranking. */
#pragma once

#include "study/summary.h"

void find_passed_over(Summary *summary);
void find_failed_check(Summary *summary);
