/* One checksum of a whole file, in a trailer after its last byte of HDF5. The library does not
 * check its heap of text, and damage there can crash it or hang it, so the seal is checked first.
 *
 * HDF5 ignores the trailer on reading, and cuts it off when it changes a file. So a file that the
 * user has edited or repacked has no seal, like one of an older format. */
#pragma once

#include <stdbool.h>

/* Of a closed file. False, with errno set, on failure. */
bool seal_add(const char *path);

/* Whether the file has a seal, which its bytes do not match. */
bool seal_is_broken(const char *path);
