/* Passing a marlik_status up, inside the serial library. */
#pragma once

#include "marlik/types.h"

#define PASS(call)                                                                                 \
    do {                                                                                           \
        const marlik_status status_ = (call);                                                      \
        if (status_ != MARLIK_OK)                                                                  \
            return status_;                                                                        \
    } while (0)

#define PASS_LAPACK(call) PASS((call) == 0 ? MARLIK_OK : MARLIK_LAPACK_FAILED)

/* Leaves the reason for marlik_last_refusal. */
void note_refusal(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define REQUIRE(ok, ...) PASS((ok) ? MARLIK_OK : (note_refusal(__VA_ARGS__), MARLIK_BAD_ARGUMENT))
#define GIVEN(pointer) REQUIRE(pointer, #pointer " is NULL")
