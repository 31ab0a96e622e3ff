/* How the numbers stored in a dataset stand for values: by netCDF's conventions, as netCDF4-python
 * reads them. */
#pragma once

#include <hdf5.h>

#include "base/error.h"
#include "base/lists.h"
#include "base/pool.h"

typedef enum { STORED_AS_REAL, STORED_AS_INT64, STORED_AS_UINT64 } Storage;

typedef struct {
    Storage storage; /* the type to read it as */
    double wrap;     /* with _Unsigned, what to add to a negative number; otherwise 0 */
    Numbers missing; /* these and `valid` are stored numbers, after any wrap */
    double valid[2]; /* outside it, a number is missing */
    double scale, offset;
} Coding;

bool coding_read(hid_t dataset, Pool *pool, Coding *coding, Error *error);

/* Turns stored numbers into values, with NaN for missing. Returns `count`, or the index of the
 * first integer that a double cannot hold. */
int64_t coding_apply(const Coding *coding, double *values, int64_t count);

/* Whether the object has this attribute, and it is one text that starts so, in any letter case. */
bool attribute_starts_with(hid_t object, const char *name, const char *start);
