/* Who may read a file that is made from a user's rows: no one who cannot read those. */
#pragma once

#include <sys/types.h>

/* The most permissions that a new file at `path` may have, given the files that it comes from. The
 * owner's are always among them. A source that is NULL, or no ordinary file, sets no limit. */
mode_t permissions_limit(const char *path, const char *source, const char *other_source);

/* Makes `path` an empty file within the limit, in place of whatever has that name. If it cannot,
 * the writer that opens the file next will say why. */
void permissions_create(const char *path, mode_t limit);
