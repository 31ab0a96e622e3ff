#include "cluster/desk.h"

#include "base/clock.h"
#include "cluster/message.h"

/* Some transports move a payload only as fast as both ends poll. */
enum { BULK_BYTES = 1 << 20 };

/* A poll takes several microseconds from a running task. */
#define MIN_PAUSE_WHILE_COMPUTING 5e-4

bool desk_open(Desk *desk, const Job *job, Group *group, Error *error) {
    *desk = (Desk){.last_event = clock_now()};
    return post_create(&desk->post, error) && runner_create(job, group, &desk->runner, error);
}

void desk_close(Desk *desk) {
    runner_free(desk->runner);
    post_free(desk->post);
    *desk = (Desk){0};
}

void desk_start_task(Desk *desk, Task task, Payload input) {
    runner_submit(desk->runner, task, input);
    desk->n_running++;
}

static double next_pause(const Desk *desk) {
    const double idle = clock_now() - desk->last_event;
    const int64_t in_transit = post_bytes_in_transit(desk->post);
    if (in_transit >= BULK_BYTES)
        return message_pause(0);
    if (desk->n_running == 0)
        return message_pause(idle);
    return MAX(in_transit ? 0 : idle / 16, MIN_PAUSE_WHILE_COMPUTING);
}

static bool collect(Desk *desk, double timeout, Letter *letter) {
    const bool ended = runner_collect(desk->runner, timeout, letter);
    desk->n_running -= ended;
    return ended;
}

bool desk_wait(Desk *desk, double max_pause, Letter *letter, bool *arrived, Error *error) {
    *arrived = collect(desk, 0, letter);
    if (!*arrived)
        TRY(post_poll(desk->post, letter, arrived, error));
    if (!*arrived) {
        const double pause = next_pause(desk);
        *arrived = collect(desk, MIN(pause, max_pause), letter);
    }
    if (*arrived)
        desk->last_event = clock_now();
    return true;
}
