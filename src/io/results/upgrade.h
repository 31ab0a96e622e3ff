/* Older formats, brought up to date as they are read: what later formats added gets the value that
 * it had then. The reader marks those attributes optional, and derives findings that are absent. */
#pragma once

#include "io/results/store.h"
#include "study/summary.h"

void upgrade_facts(StoreGroup *root, JobFacts *facts);

/* Before format 3, the best model's calibration served for all. */
void upgrade_calibration(const JobFacts *facts, Calibration *own);

/* summary->columns must have room for ADDED_COLUMNS more. Check summary->pool afterwards. */
enum { ADDED_COLUMNS = 3 };
void upgrade_columns(Summary *summary);

/* Format 2 judged each input only beside all the others. */
void upgrade_effects(Effects *effects);
