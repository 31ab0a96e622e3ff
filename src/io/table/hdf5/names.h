/* The attribute `marlik_columns`, with which a dataset names its own columns. The Python package
 * writes it, since a path cannot hold a slash, and paths also fix the columns' order. */
#pragma once

#include <hdf5.h>

#include "base/pool.h"

/* [width], or NULL unless the attribute holds that many strings of variable length. */
const char **names_read(hid_t dataset, int64_t width, Pool *pool);
