/* What an input does to the target, in a few words and in the target's own units. */
#pragma once

#include "study/summary.h"

/* Such as "rises by 2.9 from 0 to 200", or "south is 1.3 above valley". From the summary's pool;
 * check it afterwards. */
const char *effect_in_words(Summary *summary, const Effect *effect);
