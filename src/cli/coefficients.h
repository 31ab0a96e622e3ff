/* `marlik show --coefficients`. */
#pragma once

#include "base/error.h"

/* `label` is NULL for the best model that has a formula. */
bool coefficients_print(const char *path, int component, const char *label, bool csv, Error *error);
