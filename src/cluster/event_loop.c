#include "cluster/event_loop.h"

#include "base/clock.h"
#include "cluster/message.h"

/* Some transports move a payload only as fast as both ends poll. */
enum { BULK_BYTES = 1 << 20 };

/* A poll takes several microseconds from a running task. */
#define MIN_PAUSE_WHILE_COMPUTING 5e-4

bool event_loop_open(EventLoop *loop, const Job *job, Group *group, Error *error) {
    *loop = (EventLoop){.last_event = clock_now()};
    return post_create(&loop->post, error) && runner_create(job, group, &loop->runner, error);
}

void event_loop_close(EventLoop *loop) {
    runner_free(loop->runner);
    post_free(loop->post);
    *loop = (EventLoop){0};
}

void event_loop_start_task(EventLoop *loop, Task task, Payload input) {
    runner_submit(loop->runner, task, input);
    loop->n_running++;
}

static double next_pause(const EventLoop *loop) {
    const double idle = clock_now() - loop->last_event;
    const int64_t in_transit = post_bytes_in_transit(loop->post);
    if (in_transit >= BULK_BYTES)
        return message_pause(0);
    if (loop->n_running == 0)
        return message_pause(idle);
    return MAX(in_transit ? 0 : idle / 16, MIN_PAUSE_WHILE_COMPUTING);
}

static bool collect(EventLoop *loop, double timeout, Letter *letter) {
    const bool ended = runner_collect(loop->runner, timeout, letter);
    loop->n_running -= ended;
    return ended;
}

bool event_loop_wait(EventLoop *loop, double max_pause, Letter *letter, bool *arrived,
                     Error *error) {
    *arrived = collect(loop, 0, letter);
    if (!*arrived)
        TRY(post_poll(loop->post, letter, arrived, error));
    if (!*arrived) {
        const double pause = next_pause(loop);
        *arrived = collect(loop, MIN(pause, max_pause), letter);
    }
    if (*arrived)
        loop->last_event = clock_now();
    return true;
}
