/* Files that appear under their name only when they are whole. */
#pragma once

#include "base/error.h"

/* Syncs the closed file `temporary`, and renames it to `path` in the same folder. It replaces only
 * an ordinary file. On failure the caller removes `temporary`. */
bool publish_file(const char *temporary, const char *path, Error *error);

/* Whether both exist and are one file, under whatever names. Either may be NULL. */
bool is_same_file(const char *path, const char *other);
