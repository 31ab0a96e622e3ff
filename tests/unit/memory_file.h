/* A file that has a path but is gone when its descriptor is closed. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    int descriptor;
    char path[32];
} MemoryFile;

static inline MemoryFile memory_file(const void *bytes, size_t size) {
    MemoryFile file = {.descriptor = memfd_create("data", 0)};
    if (write(file.descriptor, bytes, size) != (ssize_t)size)
        abort();
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.descriptor);
    return file;
}
