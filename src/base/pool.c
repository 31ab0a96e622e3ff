#include "base/pool.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 64 };

struct PoolBlock {
    struct PoolBlock *next;
};

void *pool_take(Pool *pool, int64_t count, size_t size) {
    size_t bytes = 0;
    struct PoolBlock *block = NULL;
    pool->bytes += (double)count * (double)size;
    /* calloc, not aligned_alloc and memset: pages that are never used then cost nothing. */
    if (!pool->counting && count >= 0 && !__builtin_mul_overflow(count, size, &bytes) &&
        bytes < PTRDIFF_MAX / 2)
        block = calloc(1, bytes + ALIGNMENT);
    if (!block) {
        pool->exhausted = true;
        return NULL;
    }
    block->next = pool->blocks;
    pool->blocks = block;
    return (char *)block + (ALIGNMENT - (uintptr_t)block % ALIGNMENT);
}

double *pool_front(Pool *pool, int64_t count, double share) {
    pool->bytes -= fmax(1 - share, 0) * (double)count * sizeof(double);
    return POOL_NEW(pool, double, count);
}

double *pool_triangle(Pool *pool, int64_t order, int64_t n_rows) {
    const double side = (double)order, rows = fmin((double)n_rows, side);
    const double height = rows * (1 - rows / (2 * side)) + (double)PAGE_BYTES / sizeof(double);
    return pool_front(pool, order * order, pool->huge_pages ? 1 : height / side);
}

void *pool_copy(Pool *pool, const void *value, size_t size) {
    void *copy = pool_take(pool, 1, size);
    return copy && !pool->exhausted ? memcpy(copy, value, size) : NULL;
}

char *pool_printf(Pool *pool, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = POOL_NEW(pool, char, length < 0 ? -1 : (int64_t)length + 1);
    if (text) {
        va_start(arguments, format);
        (void)vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

void pool_release(Pool *pool) {
    for (struct PoolBlock *block = pool->blocks; block;) {
        struct PoolBlock *next = block->next;
        free(block);
        block = next;
    }
    *pool = (Pool){0};
}
