#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(Error *error, ExitCode code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error->code = code;
    error->status = MARLIK_OK;
    if (vsnprintf(error->message, sizeof error->message, format, arguments) < 0)
        error->message[0] = '\0';
    va_end(arguments);
}
