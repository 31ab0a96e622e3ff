/* Names for models. */
#pragma once

#include "grid/candidates.h"

/* Sets `family` and `label`, which holds only letters, digits and "_.+-". Two models may get the
 * same label; a suffix of "-" and a number then sets them apart, since no label ends in one. */
void model_name(Model *model, const ModelEntry *entry, Pool *pool);
