/* The models to try when the user names none. */
#pragma once

#include "grid/config.h"

/* Fills config->entries, from the config's pool, so that the config runs the same grid again. Call
 * it after the survey of the data and before grid_create. It may read dataset->train. *note is a
 * sentence from the config's pool if some inputs had to be left out, and otherwise NULL. */
bool default_grid_choose(Config *config, const Dataset *dataset, const char **note, Error *error);
