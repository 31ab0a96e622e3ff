/* How marlik opens any HDF5 file. */
#pragma once

#include <hdf5.h>
#include <stdbool.h>

/* File access properties with no locking, which many cluster file systems lack; the caller closes
 * them. Call it before anything else of HDF5's: it also stops the library from printing errors, and
 * from cleaning up at exit, where it crashes after a failed write. */
hid_t hdf5_access(void);

/* Whether the file has HDF5's signature. */
bool hdf5_is_file(const char *path);
