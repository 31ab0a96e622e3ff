/* The bytes of a file or a pipe, unpacked if it is gzipped. Unlike zlib's gzread, this refuses
 * whatever follows a member and is not another, since that is how a damaged member looks. */
#pragma once

#include "base/error.h"

typedef struct ByteSource ByteSource;

/* Close it whether or not this succeeds. It keeps `path`. */
bool bytes_open(const char *path, ByteSource **source, Error *error);
void bytes_close(ByteSource *source); /* accepts NULL */

/* `size` is at least 2. *count is below `size` only at the end. */
bool bytes_read(ByteSource *source, char *buffer, int size, int *count, Error *error);
