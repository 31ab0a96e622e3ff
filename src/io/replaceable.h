/* Files that no output may replace, whatever the options. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Fails if `path` is one of the inputs under any name. It and they may be NULL. */
bool check_not_input(const char *path, const char *const *inputs, size_t n_inputs, Error *error);

/* Fails if `path`, which may be NULL, is the config or the checkpoint of any job. */
bool check_replaceable(const char *path, Error *error);
