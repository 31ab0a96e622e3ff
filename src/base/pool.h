/* Allocations that are freed together. Start from {0}, take what is needed, then check once. */
#pragma once

#include <stddef.h>

#include "marlik/types.h"

typedef struct {
    struct PoolBlock *blocks;
    bool exhausted; /* some request failed */
} Pool;

/* Zeroed, and aligned for any vector. NULL only on failure, also for a count of 0. */
void *pool_take(Pool *pool, int64_t count, size_t size);
#define POOL_NEW(pool, type, count) ((type *)pool_take(pool, count, sizeof(type)))

/* A formatted string that the pool owns, or NULL on failure. */
char *pool_printf(Pool *pool, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Frees everything; the pool can be used again. */
void pool_release(Pool *pool);

/* The type of a local pool that is released wherever its block is left. */
#define LOCAL_POOL __attribute__((cleanup(pool_release))) Pool

static inline marlik_status pool_status(const Pool *pool) {
    return pool->exhausted ? MARLIK_NO_MEMORY : MARLIK_OK;
}
