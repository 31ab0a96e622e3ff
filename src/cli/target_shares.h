/* `marlik effects --by-target`. */
#pragma once

#include "study/summary.h"

/* For a curve that has effects. */
bool target_shares_print(Summary *summary, bool csv, Error *error);
