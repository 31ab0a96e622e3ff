/* The input or output of a task: doubles from malloc, or {0}. */
#pragma once

#include "base/error.h"

typedef struct {
    double *values;
    int64_t count;
} Payload;

bool payload_create(Payload *payload, int64_t count, Error *error); /* zeroed */
void payload_free(Payload *payload);

/* Creates it, unless it exists. */
bool payload_ensure(Payload *payload, int64_t count, Error *error);

bool payload_append(Payload *payload, const Payload *more, Error *error);

/* Frees `to`, and leaves {0} in `from`. */
void payload_move(Payload *to, Payload *from);

/* Copies, and returns the end of the copy. */
double *append_values(double *to, const double *from, int64_t count);
void accumulate_values(double *total, const double *part, int64_t count);
