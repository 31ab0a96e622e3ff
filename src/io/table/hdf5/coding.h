/* How the numbers stored in a dataset stand for values: by netCDF's conventions, as netCDF4-python
 * reads them. */
#pragma once

#include <hdf5.h>

#include "base/date.h"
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
    bool is_time; /* its values become days since 1970 */
    TimeUnits time;
} Coding;

bool coding_read(hid_t dataset, Pool *pool, Coding *coding, Error *error);

/* Whether it has CF's units for a time, such as "days since 2021-01-05". */
bool coding_is_time(hid_t dataset);

/* After coding_read, for such a dataset that is to give dates. `path` and `name` are for messages.
 */
bool coding_read_time(hid_t dataset, const char *path, const char *name, Coding *coding,
                      Error *error);

/* netCDF's number for the dataset's first dimension, or -1. */
int coding_first_dimension(hid_t dataset);

/* Turns stored numbers into values, with NaN for missing. Returns `count`, or the index of the
 * first integer that a double cannot hold. */
int64_t coding_apply(const Coding *coding, double *values, int64_t count);

typedef struct {
    char text[256];
} AttributeText;

/* Empty unless the object has this attribute, and it is one text. */
AttributeText attribute_text(hid_t object, const char *name);

/* In any letter case. */
bool attribute_starts_with(hid_t object, const char *name, const char *start);
