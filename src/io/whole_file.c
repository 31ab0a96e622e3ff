#include "io/whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 }; /* as in Linux */

bool follow_links(const char **path, Pool *pool, Error *error) {
    const char *given = *path;
    struct stat status;
    if (stat(given, &status) == 0 && !S_ISREG(status.st_mode))
        return true; /* the caller refuses it, and /dev/stdout may lead to no name */
    for (int n_links = 0; n_links <= MAX_LINKS; n_links++) {
        char target[PATH_MAX] = "";
        if (readlink(*path, target, sizeof target - 1) < 0)
            return true;
        const char *slash = target[0] == '/' ? NULL : strrchr(*path, '/');
        *path = pool_printf(pool, "%.*s%s", slash ? (int)(slash + 1 - *path) : 0, *path, target);
        TRY(succeeded(pool_status(pool), error));
    }
    return BAD_INPUT(error, "cannot write %s: %s", given, strerror(ELOOP));
}

static bool sync_path(const char *path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const bool synced = fsync(file) == 0 || errno == EINVAL; /* EINVAL: it cannot sync at all */
    return close(file) == 0 && synced;
}

bool publish_file(const char *temporary, const char *path, Error *error) {
    return publish_within(temporary, path, ACCESSPERMS, error);
}

bool publish_within(const char *temporary, const char *path, mode_t limit, Error *error) {
    struct stat status;
    const bool replaces = stat(path, &status) == 0;
    if (replaces && !S_ISREG(status.st_mode))
        return FAILED(error, "cannot write %s: it is not an ordinary file", path);
    if (replaces) /* not every file system has modes */
        (void)chmod(temporary, (status.st_mode & limit) | S_IRUSR);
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
