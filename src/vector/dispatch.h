/* Run-time choice among the builds of a *_lanes.c file, which is compiled once for each instruction
 * set. Declare a kernel with LANES_DECLARE, define it as LANES_NAME(name), and call it as
 * LANES_PICK(name)(arguments). */
#pragma once

enum { MAX_LANES = 8 };

#if defined(__x86_64__)
#define LANES_DECLARE(result, name, parameters)                                                    \
    result name##_portable parameters, name##_avx2 parameters, name##_avx512 parameters
#define HAVE_AVX512 (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
#define HAVE_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#define LANES_PICK(name) (HAVE_AVX512 ? name##_avx512 : HAVE_AVX2 ? name##_avx2 : name##_portable)
#define LANES_IN_USE (HAVE_AVX512 ? "avx512" : HAVE_AVX2 ? "avx2" : "portable")
#else
#define LANES_DECLARE(result, name, parameters) result name##_portable parameters
#define HAVE_AVX512 0
#define LANES_PICK(name) name##_portable
#define LANES_IN_USE "portable"
#endif
