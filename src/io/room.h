/* A model on neighbours reads rows in any order, so they must be held in memory, however long. */
#pragma once

#include "plan/plan.h"

/* Holds them if the job has such a model and then fits in `memory`, which is what a rank may use,
 * or 0 for no limit. Otherwise a listed model is refused, and the default grid goes on without it.
 */
bool room_for_neighbours(Job *job, int64_t memory, Error *error);
