/* Files that appear under their name only when they are whole. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/pool.h"

/* Replaces the name of an output that is a symbolic link by that of its file, which need not exist,
 * so that the file is written and the link stays. */
bool follow_links(const char **path, Pool *pool, Error *error);

/* Syncs the closed file `temporary`, and renames it to `path` in the same folder. It replaces only
 * an ordinary file, and keeps its permissions. On failure the caller removes `temporary`. */
bool publish_file(const char *temporary, const char *path, Error *error);

/* The same, but of the old permissions it keeps only those in `limit`. */
bool publish_within(const char *temporary, const char *path, mode_t limit, Error *error);

/* Whether both exist and are one file, under whatever names. Either may be NULL. */
bool is_same_file(const char *path, const char *other);
