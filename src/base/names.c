#include <stdarg.h>
#include <stdio.h>

#include "base/numbers.h"
#include "base/status.h"

#define NAME_OF(names, value) ((unsigned)(value) < COUNT_OF(names) ? (names)[value] : "unknown")

const char *marlik_status_text(marlik_status status) {
    static const char *const texts[] = {
        [MARLIK_OK] = "no error",
        [MARLIK_BAD_ARGUMENT] = "an argument is out of range",
        [MARLIK_NO_MEMORY] = "out of memory",
        [MARLIK_TOO_LARGE] = "the problem is too large",
        [MARLIK_NOT_FINITE] = "a value is not finite",
        [MARLIK_LAPACK_FAILED] = "a LAPACK routine failed",
    };
    return NAME_OF(texts, status);
}

const char *marlik_fit_status_name(marlik_fit_status status) {
    static const char *const names[] = {
        [MARLIK_FIT_OK] = "ok",
        [MARLIK_FIT_NO_SIGNAL] = "no_signal",
        [MARLIK_FIT_EXACT] = "exact_fit",
        [MARLIK_FIT_NOT_CONVERGED] = "not_converged",
        [MARLIK_FIT_DIVERGED] = "diverged",
    };
    return NAME_OF(names, status);
}

static _Thread_local char last_refusal[128];

void note_refusal(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(last_refusal, sizeof last_refusal, format, arguments);
    va_end(arguments);
}

const char *marlik_last_refusal(void) {
    return last_refusal;
}
