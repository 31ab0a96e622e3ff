/* What every rank does between tasks: wait for a letter, from another rank or from its own runner,
 * while taking as little as possible of the core that the runner computes on. */
#pragma once

#include "cluster/runner.h"

typedef struct {
    Post *post;
    Runner *runner;
    int n_running;     /* tasks in the runner */
    double last_event; /* a clock_now() */
} Desk;

/* Call desk_close whether or not it succeeds. */
bool desk_open(Desk *desk, const Job *job, Group *group, Error *error);

/* Only with no task running and no letter that its receiver will never take. */
void desk_close(Desk *desk);

void desk_start_task(Desk *desk, Task task, Payload input);

/* Returns after one letter or one short sleep, of at most `max_pause` seconds. */
bool desk_wait(Desk *desk, double max_pause, Letter *letter, bool *arrived, Error *error);
