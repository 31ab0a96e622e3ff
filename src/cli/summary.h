/* The ranking and what it means, for the end of `run` and for `show`. */
#pragma once

#include "base/error.h"

/* Prints the summary of the results file at `path` on standard output, and flushes it. */
bool summary_print(const char *path, int component, Error *error);
