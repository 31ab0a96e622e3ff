/* Errors of the job: one message and the exit code that goes with it. A function that can fail
 * takes an Error last and returns false; only the command prints it. */
#pragma once

#include <stdbool.h>

#include "marlik/types.h"

typedef enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_BAD_INPUT = 2, EXIT_STOPPED = 75 } ExitCode;

typedef struct {
    ExitCode code;
    marlik_status status; /* of the library call that failed, if one did */
    char message[2048];   /* one line, without "marlik: " or a final full stop */
} Error;

void error_set(Error *error, ExitCode code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Both are false, for `return BAD_INPUT(error, ...)`. */
#define BAD_INPUT(error, ...) (error_set(error, EXIT_BAD_INPUT, __VA_ARGS__), false)
#define FAILED(error, ...) (error_set(error, EXIT_FAILED, __VA_ARGS__), false)

#define TRY(call)                                                                                  \
    do {                                                                                           \
        if (!(call))                                                                               \
            return false;                                                                          \
    } while (0)

/* Turns a library status into an Error. */
static inline bool succeeded(marlik_status status, Error *error) {
    if (status == MARLIK_OK)
        return true;
    error_set(error, EXIT_FAILED, "%s", marlik_status_text(status));
    error->status = status;
    return false;
}
