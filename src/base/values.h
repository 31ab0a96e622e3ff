/* Typed views of arrays, for tables that describe what a file holds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { AS_DOUBLE, AS_INT, AS_INT64, AS_BYTE, AS_BOOL, AS_TEXT } StoredType;

/* Values in memory: an array, or one field of an array of structs. `first` is NULL for none. */
typedef struct {
    StoredType type;
    void *first;
    size_t stride;
} Values;

// clang-format off
#define TYPE_OF(value)                                                                             \
    _Generic(value, double: AS_DOUBLE, int: AS_INT, int64_t: AS_INT64, uint8_t: AS_BYTE,           \
             bool: AS_BOOL, const char *: AS_TEXT)
// clang-format on
#define VALUES(array) ((Values){TYPE_OF(*(array)), (void *)(array), sizeof *(array)})
#define FIELD(array, field)                                                                        \
    ((Values){TYPE_OF((array)->field), (void *)&(array)->field, sizeof *(array)})
#define NO_VALUES ((Values){AS_INT, NULL, 0})
