/* Time in seconds, from an arbitrary start, on a clock that never steps. */
#pragma once

#include <time.h>

static inline double clock_now(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline struct timespec clock_timespec(double seconds) {
    const time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)(1e9 * (seconds - (double)whole))};
}

/* A signal may cut it short. */
static inline void clock_sleep(double seconds) {
    const struct timespec span = clock_timespec(seconds);
    (void)nanosleep(&span, NULL);
}
