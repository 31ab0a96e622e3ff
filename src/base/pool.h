/* Allocations that are freed together. Start from {0}, take what is needed, then check once. */
#pragma once

#include <stddef.h>

#include "marlik/types.h"

typedef struct {
    struct PoolBlock *blocks;
    bool exhausted;  /* some request failed */
    bool counting;   /* every request fails, and only adds to `bytes` */
    bool huge_pages; /* count as if touching any of an array made all of it resident */
    double bytes;
} Pool;

/* Zeroed, and aligned for any vector. NULL only on failure, also for a count of 0. */
void *pool_take(Pool *pool, int64_t count, size_t size);
#define POOL_NEW(pool, type, count) ((type *)pool_take(pool, count, sizeof(type)))

/* A copy of a variable, or NULL if the pool is exhausted, now or before. */
void *pool_copy(Pool *pool, const void *value, size_t size);
#define POOL_COPY(pool, variable) pool_copy(pool, &(variable), sizeof(variable))

/* Pages that are never touched cost nothing, so a counting pool counts only the part of these that
 * is written: the first `share` of an array, and the first n_rows of an upper triangle. */
enum { PAGE_BYTES = 4096 };
double *pool_front(Pool *pool, int64_t count, double share);
double *pool_triangle(Pool *pool, int64_t order, int64_t n_rows);

/* The bytes that make(pool, ...) takes, for a function that only allocates. */
#define BYTES_OF(counter, make, ...)                                                               \
    __extension__({                                                                                \
        Pool counted_ = (counter);                                                                 \
        (void)make(&counted_, __VA_ARGS__);                                                        \
        counted_.bytes;                                                                            \
    })

/* A formatted string that the pool owns, or NULL on failure. */
char *pool_printf(Pool *pool, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Frees everything; the pool can be used again. */
void pool_release(Pool *pool);

/* The type of a local pool that is released wherever its block is left. */
#define LOCAL_POOL __attribute__((cleanup(pool_release))) Pool

static inline marlik_status pool_status(const Pool *pool) {
    return pool->exhausted ? MARLIK_NO_MEMORY : MARLIK_OK;
}
