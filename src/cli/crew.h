/* All ranks at work on one job. Every function is collective, and fails on all ranks or none. */
#pragma once

#include "cluster/event_loop.h"
#include "cluster/world.h"

typedef struct {
    World world;
    Job job;
    bool is_shared;
    double sharing; /* seconds */
    Group *group;
    EventLoop loop;
    Pool pool;
} Crew;

static inline bool crew_leads(const Crew *self) {
    return self->world.rank == 0;
}

/* Gives every rank the job that rank 0 has loaded, with its earlier_blockings, and plans it.
 * `earlier_grouped_from` is as in Machine. */
bool crew_start(Crew *self, int earlier_grouped_from, Error *error);

/* A running task cannot be interrupted and may be using anything, so an early end frees nothing:
 * call crew_halt, close what must be closed, and call crew_exit. */
void crew_halt(Crew *self, ExitCode code);
_Noreturn void crew_exit(ExitCode code);

/* Whether or not it started. No task may be running. */
void crew_free(Crew *self);
