#include "io/whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool sync_path(const char *path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const bool synced = fsync(file) == 0 || errno == EINVAL; /* EINVAL: it cannot sync at all */
    return close(file) == 0 && synced;
}

bool publish_file(const char *temporary, const char *path, Error *error) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return FAILED(error, "cannot write %s: it is not an ordinary file", path);
    if (!sync_path(temporary) || rename(temporary, path) != 0)
        return FAILED(error, "cannot write %s: %s", path, strerror(errno));
    /* The file is in place either way; this only hastens its new name to the disk. */
    char *copy = strdup(path);
    if (copy)
        (void)sync_path(dirname(copy));
    free(copy);
    return true;
}

bool is_same_file(const char *path, const char *other) {
    struct stat first, second;
    return path && other && stat(path, &first) == 0 && stat(other, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
