/* A rank's main thread waits here for the next letter, from another rank or from its own runner.
 * It sleeps between polls, since it shares a core with the runner. */
#pragma once

#include "cluster/runner.h"

typedef struct {
    Post *post;
    Runner *runner;
    int n_running;     /* tasks in the runner */
    double last_event; /* a clock_now() */
} EventLoop;

/* Call event_loop_close whether or not it succeeds. */
bool event_loop_open(EventLoop *loop, const Job *job, Group *group, Error *error);

/* No task may be running, and every letter sent must have a receiver that still polls. */
void event_loop_close(EventLoop *loop);

void event_loop_start_task(EventLoop *loop, Task task, Payload input);

/* Returns after one letter or one short sleep, of at most `max_pause` seconds. */
bool event_loop_wait(EventLoop *loop, double max_pause, Letter *letter, bool *arrived,
                     Error *error);
