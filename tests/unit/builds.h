/* Every build of a vector kernel that this CPU can run. */
#pragma once

#include "vector/dispatch.h"

#if defined(__x86_64__)
#define N_BUILDS (HAVE_AVX512 ? 3 : HAVE_AVX2 ? 2 : 1)
#define BUILD_OF(name, build)                                                                      \
    ((build) == 2 ? name##_avx512 : (build) ? name##_avx2 : name##_portable)
#else
#define N_BUILDS 1
#define BUILD_OF(name, build) name##_portable
#endif
