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
