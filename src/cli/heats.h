/* The heats that rank 0 asks for while it loads a job, each run as a job of its own on all ranks.
 */
#pragma once

#include "cluster/world.h"
#include "prepare/heat.h"

typedef struct {
    Referee referee; /* first, so that its function can find the rest */
    World world;
} Heats;

/* Rank 0 passes the referee to the loader, and then calls heats_end, even if that failed. A failure
 * in a task ends every rank, with its message. */
Heats heats_create(const World *world);
void heats_end(void);

/* Every other rank: returns at heats_end. */
void heats_serve(const World *world);
