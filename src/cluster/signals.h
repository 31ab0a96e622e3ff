/* Requests to stop, which the scheduler polls. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* Catches USR1, TERM and INT. A file-size limit or a closed pipe becomes an error of the write.
 * Until signals_defer there is nothing to save, and TERM and INT exit at once with EXIT_STOPPED. */
bool signals_catch(Error *error);
void signals_defer(void);

/* The most urgent signal so far, or 0. */
int signals_received(void);

/* Takes a signal that another rank received as if it had come here. */
void signals_note(int number);

/* Whether a kill is likely to follow within seconds. USR1 is an advance warning. */
bool signals_is_urgent(int number);
const char *signals_name(int number);

/* Parks the thread in a handler, which after a few seconds exits the process with `code`. */
void signals_freeze(pthread_t thread, ExitCode code);
