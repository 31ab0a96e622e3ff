/* Names of targets that stand for several columns. */
#pragma once

#include "grid/config.h"

/* Replaces an N x T dataset by its columns, and a pattern with * or ? by the columns that it
 * matches and the config has no other use for. A column's own name stays, and so does a name that
 * leads to none, for the loader to refuse. New names come from the config's pool. */
bool patterns_expand(Config *config, Names *names, Error *error);
