/* Arrays that grow as they are filled. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static inline bool grow_array(void *address, int64_t *capacity, int64_t needed, size_t size,
                              Error *error) {
    if (needed <= *capacity)
        return true;
    void *items = NULL;
    memcpy(&items, address, sizeof items);
    const int64_t larger = needed + needed / 4 + 16;
    items = realloc(items, (size_t)larger * size);
    if (!items)
        return succeeded(MARLIK_NO_MEMORY, error);
    memcpy(address, &items, sizeof items);
    *capacity = larger;
    return true;
}

/* Makes room for `needed` items in `array`, which is NULL or from malloc. */
#define GROW(array, capacity, needed, error)                                                       \
    grow_array(&(array), &(capacity), needed, sizeof *(array), error)
