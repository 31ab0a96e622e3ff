/* Formats that marlik does not read, and a command that converts each. */
#pragma once

#include "base/error.h"
#include "base/pool.h"

/* Fails, as bad input, if the first bytes of a file show such a format. */
bool foreign_check(const char *path, const char *bytes, int64_t length, Pool *pool, Error *error);

/* What to say of an HDF5 file that pandas wrote. NULL if the pool runs out. */
const char *foreign_pandas_advice(const char *path, Pool *pool);
