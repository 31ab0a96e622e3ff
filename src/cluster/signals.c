#include "cluster/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

enum { FREEZE_SECONDS = 5 };

/* Atomic, since any thread may run a handler. */
static atomic_int warning, urgent, frozen_code;
static atomic_bool deferring, frozen;

bool signals_is_urgent(int number) {
    return number == SIGTERM || number == SIGINT;
}

const char *signals_name(int number) {
    return number == SIGTERM ? "SIGTERM" : number == SIGINT ? "SIGINT" : "SIGUSR1";
}

void signals_note(int number) {
    if (!signals_is_urgent(number))
        warning = number;
    else if (deferring)
        urgent = number;
    else
        _Exit(EXIT_STOPPED);
}

static bool handle(int number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    return sigemptyset(&action.sa_mask) == 0 && sigaction(number, &action, NULL) == 0;
}

bool signals_catch(Error *error) {
    return (handle(SIGUSR1, signals_note) && handle(SIGTERM, signals_note) &&
            handle(SIGINT, signals_note) && handle(SIGXFSZ, SIG_IGN) && handle(SIGPIPE, SIG_IGN)) ||
           FAILED(error, "cannot catch signals: %s", strerror(errno));
}

void signals_defer(void) {
    deferring = true;
}

int signals_received(void) {
    return urgent ? urgent : warning;
}

static void park(int number) {
    (void)number;
    frozen = true;
    for (unsigned left = FREEZE_SECONDS; left > 0;)
        left = sleep(left);
    _Exit(frozen_code);
}

void signals_freeze(pthread_t thread, ExitCode code) {
    frozen_code = (int)code;
    if (!handle(SIGRTMIN, park) || pthread_kill(thread, SIGRTMIN) != 0)
        _Exit((int)code);
    while (!frozen)
        clock_sleep(1e-4);
}
