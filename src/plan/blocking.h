/* Cuts a design's stages into tasks. */
#pragma once

#include "plan/plan.h"

/* Given its models and `grouped`, chooses its routes and fills in its blocks, n_tasks and seconds.
 * Tasks come near task_seconds where their fixed costs allow, unless job->earlier_cuts has it. */
void design_cut(const Job *job, Design *design, double task_seconds);

Cut cut_of(const Design *design);
