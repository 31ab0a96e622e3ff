/* Rough elapsed seconds of a plan, from the costs of its tasks. */
#pragma once

#include "stage/job.h"

/* A design's longest chain of tasks that wait for each other: its time on any number of ranks. */
double design_span(const Job *job, const Design *design);

/* The whole job, on the plan's ranks and groups; or what is left if no tuned model survives the
 * race. */
double wall_seconds(const Job *job, bool with_tuned);

/* The number of ranks, by doubling, past which any more would save under a fifth of the time. */
int most_useful_ranks(const Job *job);
