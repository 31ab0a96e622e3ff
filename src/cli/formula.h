#pragma once

#include "base/error.h"

/* `show --formula`: the expression on standard output, and its key on standard error. The other
 * arguments are as for fitted_set_read. */
bool formula_print(const char *path, int component, const char *choice, Error *error);
